"""A new user's first steps in a QGIS that is given by its qgis_process: install the ZIP, set up, search.

It needs the network, and only Python's own library.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]


def first_steps(qgis_process, folder):
    built = subprocess.run([sys.executable, ROOT / "scripts" / "build_zip.py", folder], capture_output=True, check=True)
    with zipfile.ZipFile(built.stdout.decode().strip()) as archive:
        archive.extractall(folder / "plugins")
    variables = {
        **{name: value for name, value in os.environ.items() if not name.startswith("FIELDWALKER_")},
        **dict.fromkeys(("QGIS_CUSTOM_CONFIG_PATH", "XDG_DATA_HOME", "LOCALAPPDATA"), str(folder / "user")),
        "QGIS_PLUGINPATH": str(folder / "plugins"),
        "QT_QPA_PLATFORM": "offscreen",
        "FIELDWALKER_LANGUAGE": "en",
    }

    def qgis(*words, values=None):
        # Values go in as JSON, which keeps their accents on every system.
        inputs = json.dumps({"inputs": values}, default=str) if values is not None else ""
        return subprocess.run(
            [qgis_process, *words], input=inputs, env=variables, capture_output=True, encoding="utf-8", errors="replace"
        )

    def run(algorithm, **values):
        done = qgis("run", algorithm, "-", values=values)
        assert done.returncode == 0, done.stdout + done.stderr
        print(algorithm, "has run", flush=True)
        answer = json.loads(done.stdout[done.stdout.index("{") :])
        return answer["results"], answer["log"]

    print(qgis("--version").stdout.partition("\n")[0])
    qgis("plugins", "enable", "fieldwalker")
    dem, slope = folder / "Túmulos č. 1.tif", folder / "slope.tif"
    landscape = {"SIZE": 500, "COUNT": 12, "OUTPUT": dem, "LABELS": folder / "known.gpkg"}
    refusal = qgis("run", "fieldwalker:samplelandscape", "-", values=landscape)
    assert refusal.returncode and "To set up" in refusal.stdout + refusal.stderr, refusal.stdout + refusal.stderr

    _, log = run("fieldwalker:setup")
    assert log["info"][0].startswith("Set-up downloads about") and log["info"][-1].endswith("is ready."), log
    assert "Traceback" not in str(log), log

    run("fieldwalker:samplelandscape", **landscape)
    results, _ = run("fieldwalker:detectfeatures", INPUT=dem, OUTPUT=folder / "survey.gpkg")
    assert results["DETECTION_COUNT"] > 0, results

    run("fieldwalker:slope", INPUT=dem, OUTPUT=slope)
    results, _ = run("native:rasterlayerstatistics", INPUT=slope, BAND=1)
    assert 0 < results["MEAN"] < 90, results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        first_steps(sys.argv[1], Path(name))
    print("1 passed, 0 failed")
