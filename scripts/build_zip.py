"""Build the ZIP that QGIS installs."""

import argparse
import configparser
import re
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
FILES = (
    "__init__.py",
    "__init__.pyi",
    "relief.py",
    "relief.pyi",
    "plugin.py",
    "pyproject.toml",
    "constraints.txt",
    "README.md",
    "LICENSE",
    "CHANGELOG.md",
    "CITATION.cff",
)
FOLDERS = ("algorithms", "common", "core", "engine", "i18n", "ui", "resources", "docs", "manual")


def build_zip(folder: Path, repository: str = "", email: str = "") -> Path:
    """Write the ZIP into `folder` and return its path. QGIS's plugin repository takes it only with both addresses."""
    text = (ROOT / "metadata.txt").read_text(encoding="utf-8") + _contact_lines(repository, email)
    metadata = configparser.ConfigParser()
    metadata.read_string(text)
    target = folder / f"fieldwalker-{metadata['general']['version']}.zip"
    folder.mkdir(exist_ok=True)
    paths = [ROOT / name for name in FILES] + [path for name in FOLDERS for path in sorted((ROOT / name).rglob("*"))]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("fieldwalker/metadata.txt", text)
        for path in paths:
            inside = path.relative_to(ROOT)
            if path.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in inside.parts):
                archive.write(path, Path("fieldwalker", inside))
    return target


def _contact_lines(repository: str, email: str) -> str:
    if not (repository or email):
        return ""
    if not re.fullmatch(r"https?://\S+", repository) or not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise SystemExit("Give both REPOSITORY, the web address of the repository, and EMAIL, an e-mail address.")
    page = repository.rstrip("/").removesuffix(".git")
    keys = {"email": email, "repository": page, "tracker": f"{page}/issues", "homepage": page}
    # QGIS reads the file with ConfigParser, for which a single % begins a reference.
    return "".join(f"{key}={value.replace('%', '%%')}\n" for key, value in keys.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repository", default="")
    parser.add_argument("--email", default="")
    given = parser.parse_args()
    print(build_zip(given.folder, given.repository, given.email))
    if not given.repository:
        print("QGIS can install this ZIP. To publish it, build it with REPOSITORY and EMAIL.", file=sys.stderr)
