"""Land mask.

The Slovenian Sentinel-2 scenes, with only artificial surfaces unsuitable, held out by polygon. The cap on the
imbalance of the classes was chosen on this set.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from fieldwalker.benchmarks.harness import own_copy, print_table, seconds
from fieldwalker.core.geo.band import open_all_bands
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.sources import raster_source
from fieldwalker.core.landcover.samples import sample_polygons
from fieldwalker.core.landcover.scene import BANDS
from fieldwalker.core.parallel import thread_count
from fieldwalker.test.harness import run

FIELD, SUITABLE, SIDE = "LULC_NAME", "cultivated land; forest; grassland; schrubland", 2000


def main(folder: Path) -> None:
    """Only artificial surfaces are unsuitable."""
    data, composite, model = own_copy("sentinel2-slovenia", folder), folder / "composite.tif", folder / "a.fwmodel"
    run("sentinelcomposite", SCENES=[str(data)], OUTPUT=composite)
    training = {"TRAINING": data / "lulc.gpkg", "FIELD": FIELD, "SUITABLE": SUITABLE}
    result = run("landmask", INPUT=composite, OUTPUT=folder / "mask.tif", MODEL_OUTPUT=model, **training)
    print_table(
        ("Held-out accuracy", "Balanced"), [[f"{result[key]:.3f}" for key in ("ACCURACY", "BALANCED_ACCURACY")]]
    )

    with open_all_bands(raster_source(composite)) as bands:
        samples = sample_polygons(bands, data / "lulc.gpkg", FIELD, [SUITABLE], seed=1)
        values = np.stack([band.read(band.grid.window) for band in bands])
    values = np.pad(values, ((0, 0), *((0, SIDE - side) for side in values.shape[1:])), "reflect")
    values *= np.random.default_rng(1).uniform(0.98, 1.02, values.shape).astype(np.float32)
    grid, large = replace(bands[0].grid, rows=SIDE, cols=SIDE), folder / "large.tif"
    write_geotiff(large, grid, [(grid.window, values)], [BandLabel(name) for name in BANDS])
    peer = RandomForestClassifier(128, max_samples=0.5, n_jobs=thread_count(), random_state=1)
    peer.fit(samples.table, samples.truth)
    table = np.ascontiguousarray(values.reshape(len(BANDS), -1).T)
    ours = seconds(lambda: run("landmask", INPUT=large, MODEL=model, OUTPUT=folder / "mask.tif"))
    theirs = seconds(lambda: peer.predict(table))
    header = ("400 km², file to file, s", "scikit-learn's predict in memory, s", "Times faster")
    print_table(header, [(ours, theirs, f"{theirs / ours:.1f}")])
