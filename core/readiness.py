"""What set-up and the options page ask of an engine."""

import platform
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from fieldwalker.common.language import tr
from fieldwalker.core import core_function
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.parallel import thread_count
from fieldwalker.core.results import Result

_PACKAGES = "numpy scipy numba scikit-learn rasterio pyogrio shapely pyproj matplotlib onnxruntime torch torchvision"


def describe_engine() -> Result:
    """Versions, threads and the device for training. It names no path."""
    facts = {"Python": platform.python_version(), "Threads": str(thread_count()), "Device": "cpu"}
    for name in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            facts[name] = metadata.version(name)
    if "torch" in facts:
        from fieldwalker.core.networks.network import choose_device

        facts["Device"] = choose_device("auto").type
    return Result(facts)


def compile_kernels() -> Result:
    """Run the main jobs on a small landscape, which proves the packages and spares the user the first wait."""
    with tempfile.TemporaryDirectory() as name:
        dem, labels, finds, raster = (Path(name, each) for each in ("dem.tif", "labels.gpkg", "finds.gpkg", "a.tif"))
        jobs = [
            ("simulation.landscape.sample_landscape", (dem, labels), {"size": 300, "count": 4}),
            ("detection.prediction.detect_features", (dem, finds, Path(name, "a.html")), {}),
            ("mounds.candidates.find_candidates", (dem, finds), {}),
            ("sites.terrain_factors.site_factors", (dem, raster), {}),
            *(
                ("relief.render.render", (f"relief.{each}", dem, raster), {})
                for each in ("vat.vat", "local_relief.msrm")
            ),
        ]
        log.info(tr("Trying the engine and compiling its loops."))
        log.disabled = True
        try:
            for index, (call, paths, settings) in enumerate(jobs):
                with stage(index / len(jobs), (index + 1) / len(jobs)):
                    core_function(call)(*paths, **settings)
        finally:
            log.disabled = False
    return describe_engine()
