"""Bring each catalogue in i18n/ up to date with the source, and compile it."""

from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from fieldwalker.common.language import FOLDER
from fieldwalker.common.styles import LEGEND_ENTRY, STYLES_FOLDER


def source_texts() -> Catalog:
    """All that is passed to `tr` and `trn`, and the legends of the styles."""
    texts = Catalog()
    for folder in ("algorithms", "common", "core", "engine", "scripts", "ui"):
        for _, _, text, _, _ in extract_from_dir(FOLDER.parent / folder, keywords={"tr": None, "trn": (1, 2)}):
            texts.add(text)
    for style in sorted(STYLES_FOLDER.glob("*.qml")):
        for entry in LEGEND_ENTRY.findall(style.read_text("utf-8")):
            texts.add(entry)
    return texts


def main() -> None:
    """To start a language, copy a catalogue to its folder and change its header and its translations."""
    texts = source_texts()
    for path in sorted(FOLDER.glob("*/LC_MESSAGES/*.po")):
        with path.open("rb") as file:
            catalogue = read_po(file)
        catalogue.update(texts, no_fuzzy_matching=True, update_creation_date=False)
        for message in catalogue:
            # Babel takes "10% of" for a placeholder, and translators' tools would then insist on it.
            message.flags.discard("python-format")
        with path.open("wb") as file:
            write_po(file, catalogue, width=0, no_location=True, ignore_obsolete=True)
        with path.with_suffix(".mo").open("wb") as file:
            write_mo(file, catalogue)
        print(
            f"{catalogue.locale}: {sum(not message.string for message in catalogue)} of {len(catalogue)} untranslated."
        )


if __name__ == "__main__":
    main()
