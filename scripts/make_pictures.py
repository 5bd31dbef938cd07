"""Draw the pictures of the docs from the sample landscape."""

import base64
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.image import imsave

from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.relief.catalogue import VISUALISATIONS
from fieldwalker.core.relief.picture import stretch
from fieldwalker.core.simulation.landscape import sample_landscape
from fieldwalker.core.simulation.simulate import simulate_features

FOLDER = Path(__file__).absolute().parents[1] / "docs" / "pictures"


def _detections(scratch: Path) -> None:
    """The gallery of a report on a few planted objects."""
    dem = scratch / "sample.tif"
    sample_landscape(dem, size=400, count=1, seed=4)
    for seed, kind in enumerate(("pit", "ring_ditch", "hearth"), start=1):
        simulate_features(dem, scratch / f"{kind}.tif", kind=kind, count=1, min_diameter=11, min_height=0.3, seed=seed)
        dem = scratch / f"{kind}.tif"
    detect_features(dem, scratch / "detections.gpkg", scratch / "report.html")
    page = (scratch / "report.html").read_text(encoding="utf-8")
    (FOLDER / "detections.jpg").write_bytes(base64.b64decode(page.split("base64,")[1].split('"')[0]))


def main() -> None:
    """One JPEG per visualisation, of the same 400 m with its default settings and stretch."""
    with tempfile.TemporaryDirectory() as scratch:
        sample_landscape(Path(scratch, "dem.tif"), size=900, count=45)
        with open_dem(Path(scratch, "dem.tif")) as dem:
            patch = Patch.of(dem.read(dem.grid.window), dem.cell)
        _detections(Path(scratch))
    for draw in VISUALISATIONS.values():
        picture = draw(patch, elevation=10) if draw.__name__ == "shadow" else draw(patch)
        ends = np.percentile(picture.values, [picture.cut, 100 - picture.cut]) if picture.cut else picture.on_screen
        shades = stretch(picture.values, *ends)[..., 500:, 200:600]
        image = np.dstack(list(shades) if shades.ndim == 3 else [shades] * 3)
        imsave(FOLDER / f"{draw.__name__}.jpg", image, pil_kwargs={"quality": 85})


if __name__ == "__main__":
    main()
