"""What set-up and the options page ask of an engine."""

import platform
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from fieldwalker.common.language import tr
from fieldwalker.common.packages import package_names
from fieldwalker.core import core_function
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.parallel import thread_count
from fieldwalker.core.results import Result


def describe_engine() -> Result:
    """Versions, threads and the device for training. It names no path."""
    facts = {"Python": platform.python_version(), "Threads": str(thread_count()), "Device": "cpu"}
    for name in (*package_names(), *package_names("train"), *package_names("cluster")):
        with suppress(metadata.PackageNotFoundError):
            facts[name] = metadata.version(name)
    if "torch" in facts:
        from fieldwalker.core.networks.network import choose_device

        facts["Device"] = choose_device("auto").type
    return Result(facts)


def compile_kernels() -> Result:
    """Run the main jobs on a small landscape, which proves the packages and spares the user the first wait."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dem, layer, raster = folder / "dem.tif", folder / "detections.gpkg", folder / "result.tif"
        jobs = [
            ("simulation.landscape.sample_landscape", (dem, folder / "labels.gpkg"), {"size": 300, "count": 4}),
            ("detection.prediction.detect_features", (dem, layer, folder / "report.html"), {}),
            ("mounds.candidates.find_candidates", (dem, layer), {}),
            ("sites.terrain_factors.site_factors", (dem, raster), {}),
            ("relief.render.render", ("relief.vat.vat", dem, raster), {}),
            ("relief.render.render", ("relief.local_relief.msrm", dem, raster), {}),
        ]
        log.info(tr("Testing the installation, and preparing the code for this computer."))
        log.disabled = True
        try:
            for index, (call, paths, settings) in enumerate(jobs):
                with stage(index / len(jobs), (index + 1) / len(jobs)):
                    core_function(call)(*paths, **settings)
        finally:
            log.disabled = False
    return describe_engine()
