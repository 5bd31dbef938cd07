"""Running a script of desktop/ in desktop QGIS, under Xvfb."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


def seen_by(script: str, folder: Path) -> Callable[[str], Any]:
    """A function that gives what each of the script's steps saw."""
    if not shutil.which("xvfb-run"):
        pytest.skip("needs xvfb-run")
    # QGIS would fetch fonts and news.
    (settings := folder / "profiles" / "default" / "QGIS" / "QGIS3.ini").parent.mkdir(parents=True)
    settings.write_text(
        "[fonts]\ndownloadMissingFonts=false\n[app]\nnews-feed\\items\\httpsfeedqgisorg\\disabled=true\n"
    )
    (folder / "user-dirs.dirs").write_text(f'XDG_DOCUMENTS_DIR="{folder}/Documents"\n')
    user = Path(__file__).parent / "desktop" / script
    variables = {
        "FIELDWALKER_DESKTOP_FOLDER": str(folder),
        "PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parent)]),
        "XDG_CONFIG_HOME": str(folder),
        "QT_QPA_PLATFORM": "xcb",
        "QGIS_CUSTOM_CONFIG_PATH": str(folder),
    }
    qgis = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", str(folder), "--code", str(user)]
    command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x900x24", "timeout", "400", *qgis]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert (folder / "seen.json").exists(), done.stdout + done.stderr
    steps = json.loads((folder / "seen.json").read_text("utf-8"))

    def of(step: str) -> Any:
        assert "failure" not in steps[step], steps[step]["failure"]
        return steps[step]

    return of
