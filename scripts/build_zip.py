"""Build the ZIP that QGIS installs."""

import configparser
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
    "metadata.txt",
    "pyproject.toml",
    "constraints.txt",
    "README.md",
    "LICENSE",
    "CHANGELOG.md",
    "CITATION.cff",
)
FOLDERS = ("algorithms", "common", "core", "engine", "i18n", "ui", "resources", "docs")


def build_zip(folder: Path) -> Path:
    """Write the ZIP into `folder` and return its path."""
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    target = folder / f"fieldwalker-{metadata['general']['version']}.zip"
    folder.mkdir(exist_ok=True)
    paths = [ROOT / name for name in FILES] + [path for name in FOLDERS for path in sorted((ROOT / name).rglob("*"))]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            inside = path.relative_to(ROOT)
            if path.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in inside.parts):
                archive.write(path, Path("fieldwalker", inside))
    return target


if __name__ == "__main__":
    print(build_zip(Path(sys.argv[1])))
