"""`make bench` runs all benchmarks; `make bench ONLY=mound_speed` runs one."""

import importlib
import sys
import tempfile
from pathlib import Path

from fieldwalker.test.data_folder import DATA
from fieldwalker.test.harness import running_qgis

BENCHMARKS = (
    "whole_job",
    "detector_accuracy",
    "faint_objects",
    "poor_dems",
    "teaching",
    "reordering",
    "fine_tuning",
    "yolo_speed",
    "region",
    "point_clouds",
    "galicia",
    "land_mask",
    "kiln_accuracy",
    "mask_rcnn_speed",
    "simulation_speed",
    "mound_accuracy",
    "mound_variables",
    "terrain_speed",
    "mound_speed",
    "mound_memory",
    "relief_speed",
    "relief_memory",
    "site_models",
    "site_factors",
    "interfaces",
)

if not DATA.is_dir():
    sys.exit(f"The benchmarks need real terrain in {DATA}. Set FIELDWALKER_DATA to its folder.")
with running_qgis():
    for name in sys.argv[1:] or BENCHMARKS:
        benchmark = importlib.import_module(f"fieldwalker.benchmarks.{name}")
        print(f"\n## {benchmark.__doc__}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            benchmark.main(Path(folder))
