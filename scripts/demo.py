"""Run the main job through qgis_process: train on one DEM and rank the mounds of another."""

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
    command = ["qgis_process", "run", f"fieldwalker:{algorithm}", "-"]
    job = json.dumps({"inputs": inputs}, default=str)
    done = subprocess.run(command, input=job, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.strip() or done.stdout)
    answer = json.loads(done.stdout)
    for line in (*answer["log"].get("info", ()), *answer["log"].get("warning", ())):
        print(f"  {line}")
    return dict(answer["results"])


def sample(name: str, seed: int) -> tuple[Path, Path]:
    """A generated DEM and its mounds."""
    dem, labels = FOLDER / f"{name}_dem.tif", FOLDER / f"{name}_labels.gpkg"
    run("samplelandscape", SEED=seed, OUTPUT=dem, LABELS=labels)
    return dem, labels


def candidates(dem: Path, name: str) -> Path:
    """The candidates of a DEM."""
    return Path(run("moundcandidates", INPUT=dem, OUTPUT=FOLDER / f"{name}_candidates.gpkg")["OUTPUT"])


def main() -> None:
    """With the variables DEM and LABELS, train on that DEM and search it for more."""
    own = [Path(os.environ[name]).expanduser().absolute() for name in ("DEM", "LABELS") if os.environ.get(name)]
    if len(own) == 1:
        sys.exit("Give both DEM=... and LABELS=..., since the forest learns from known mounds; or give neither.")
    subprocess.run(["qgis_process", "plugins", "enable", "fieldwalker"], capture_output=True, check=False)
    model, mounds, report = FOLDER / "forest.fwmodel", FOLDER / "mounds.gpkg", FOLDER / "report.html"

    dem, labels = own or sample("training", seed=1)
    found = candidates(dem, "training")
    training_report = report if own else FOLDER / "training_report.html"
    run("trainmoundforest", CANDIDATES=found, LABELS=labels, INPUT=dem, OUTPUT=model, REPORT=training_report)
    if own:
        run("classifymounds", CANDIDATES=found, MODEL=model, OUTPUT=mounds)
    else:
        dem, labels = sample("search", seed=2)
        run("classifymounds", CANDIDATES=candidates(dem, "search"), MODEL=model, OUTPUT=mounds)
        run("scoredetections", DETECTIONS=mounds, LABELS=labels, REPORT=report, OUTPUT=FOLDER / "outcomes.gpkg")
    print(f"\nRanked mounds: {mounds}\nReport:        {report}")


if __name__ == "__main__":
    main()
