"""Take the manual's screenshots, by clicking through its first hour in desktop QGIS."""

import base64
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from fieldwalker.core.workflow.gazetteer import gazetteer
from fieldwalker.scripts.make_pictures import FOLDER
from fieldwalker.test.desktop_run import seen_by

_SHOTS = {
    "set_up": "set_up.png",
    "review": "review.jpg",
    "panel": "panel.png",
    "many": "many.jpg",
    "8_gazetteer": "gazetteer_dialog.png",
    "survey_dialog": "survey_dialog.png",
}


def main() -> None:
    """The dialogs show the folder's path, so it has a plain name."""
    folder = Path(tempfile.gettempdir(), "archaeologist")
    folder.mkdir()
    try:
        seen_by("first_hour.py", folder)("walk_through")
        for shot, name in _SHOTS.items():
            Image.open(folder / f"{shot}.png").convert("RGB").save(FOLDER / name, quality=85, optimize=True)
        sample = folder / "Documents" / "Fieldwalker" / "sample"
        gazetteer(sample / "dem.tif", sample / "sample.gpkg", folder / "gazetteer.html")
        _, _map, first_entry, *_ = (folder / "gazetteer.html").read_text("utf-8").split("base64,")
        (FOLDER / "entry.jpg").write_bytes(base64.b64decode(first_entry.partition('"')[0]))
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
