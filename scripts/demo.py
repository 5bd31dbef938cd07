"""Run the main job through qgis_process: survey a DEM and write its gazetteer, or train a forest."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

FOLDER = Path("demo").absolute()


def run(algorithm: str, **inputs: Any) -> dict[str, Any]:
    """Run one algorithm, print its log and return its results."""
    print(f"\n{algorithm}", flush=True)
    command = ["qgis_process", "run", algorithm, "-"]
    job = json.dumps({"inputs": inputs}, default=str)
    done = subprocess.run(command, input=job, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.strip() or done.stdout)
    answer = json.loads(done.stdout)
    for line in (*answer["log"].get("info", ()), *answer["log"].get("warning", ())):
        print(f"  {line}")
    return dict(answer["results"])


def sample() -> tuple[Path, Path]:
    """A generated DEM and its register."""
    dem, register = FOLDER / "sample_dem.tif", FOLDER / "register.gpkg"
    run("fieldwalker:samplelandscape", SEED=2, OUTPUT=dem, REGISTER=register)
    return dem, register


def survey(dem: Path, register: Path | None = None) -> None:
    """Use the bundled detector."""
    files = {"OUTPUT": "survey.gpkg", "RELIEF": "relief.tif", "REPORT": "survey.html"}
    found = run(
        "fieldwalker:survey", INPUT=dem, REGISTER=register, **{key: FOLDER / name for key, name in files.items()}
    )
    print(f"\nSurvey: {found['OUTPUT']}\nRelief: {found['RELIEF']}\nReport: {found['REPORT']}")
    if register:
        written = run("fieldwalker:gazetteer", INPUT=dem, DETECTIONS=found["OUTPUT"], OUTPUT=FOLDER / "gazetteer.docx")
        print(f"\nGazetteer: {written['OUTPUT']}")


def search_with_forest(dem: Path, labels: Path) -> None:
    """Train a forest on known mounds, and search for more."""
    names = ("training_candidates.gpkg", "forest.fwmodel", "mounds.gpkg", "report.html")
    candidates, model, mounds, report = (FOLDER / name for name in names)
    run("fieldwalker:moundcandidates", INPUT=dem, OUTPUT=candidates)
    run("fieldwalker:trainmoundforest", CANDIDATES=candidates, LABELS=labels, INPUT=dem, OUTPUT=model, REPORT=report)
    run("fieldwalker:classifymounds", CANDIDATES=candidates, MODEL=model, OUTPUT=mounds)
    print(f"\nRanked mounds: {mounds}\nReport:        {report}")


def main() -> None:
    """With the variable DEM, survey that. With LABELS too, train a forest on them and search for more."""
    own = [Path(os.environ[name]).expanduser().absolute() for name in ("DEM", "LABELS") if os.environ.get(name)]
    if own and not os.environ.get("DEM"):
        sys.exit("LABELS=... needs DEM=... too.")
    subprocess.run(["qgis_process", "plugins", "enable", "fieldwalker"], capture_output=True, check=False)
    if len(own) == 2:
        search_with_forest(*own)
    else:
        survey(*(own or sample()))


if __name__ == "__main__":
    main()
