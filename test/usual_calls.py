"""One ordinary call of every algorithm with an output, in an order in which each finds its inputs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.core.landcover.scene import BANDS

RELIEF: tuple[str, ...] = (
    "hillshade",
    "slope",
    "slrm",
    "msrm",
    "skyviewfactor",
    "openness",
    "localdominance",
    "mstp",
    "vat",
)
RELIEF += ("skyillumination", "shadow", "prismaticopenness", "crim", "e3mstp", "e4mstp")
_SUFFIXES = {
    "mosaictiles": "vrt",
    "maketrainingtiles": "fwtiles",
    **dict.fromkeys(("trainmoundforest", "traindetector", "teachdetector"), "fwmodel"),
    **dict.fromkeys(("extractstreams", "testassociation", "moundcandidates", "classifymounds"), "gpkg"),
    **dict.fromkeys(("detectfeatures", "filterdetections", "scoredetections"), "gpkg"),
    **dict.fromkeys(("survey", "comparewithregister", "measurefeatures"), "gpkg"),
    "gazetteer": "docx",
    **dict.fromkeys(("fieldpackage", "reliefpictures"), "folder"),
}


def usual_calls(dem: Path, labels: Path, folder: Path) -> dict[str, dict[str, Any]]:
    """Each algorithm's parameters. `dem` lies in a folder of its own, and `labels` are polygons of mounds in it."""

    def output(name: str) -> Path:
        return folder / f"{name}.{_SUFFIXES.get(name, 'tif')}"

    scene, cover = land_cover(dem, labels, folder)
    count = len(read_features(labels))
    study = {"FACTORS": [str(output("sitefactors"))], "SITES": labels}
    calls: dict[str, dict[str, Any]] = {
        "mosaictiles": {"FOLDER": dem.parent},
        "terrainfrompoints": {"POINTS": [str(as_point_cloud(dem, folder))]},
        **{name: {"INPUT": dem} for name in (*RELIEF, "terrainvariables", "extractstreams", "slopeposition")},
        "reliefpictures": {"INPUT": dem},
        "blendrelief": {"INPUT": dem, "LAYERS": [["slrm", "2%", "2%", "overlay", 60], ["hillshade"]]},
        "invertdem": {"INPUT": dem},
        "walkingtime": {"INPUT": dem, "TARGETS": labels},
        "sitefactors": {"INPUT": dem},
        "classifyfactor": {"INPUT": output("slope")},
        "rasterizefactor": {"INPUT": cover, "FIELD": "cover", "GRID": dem},
        "testassociation": study,
        "susceptibility": study,
        "moundcandidates": {"INPUT": dem},
        "trainmoundforest": {"CANDIDATES": output("moundcandidates"), "LABELS": labels},
        "classifymounds": {"CANDIDATES": output("moundcandidates"), "MODEL": output("trainmoundforest")},
        "samplelandscape": {"SIZE": 500, "COUNT": 10},
        "simulatefeatures": {"INPUT": dem, "COUNT": count // 4},
        "maketrainingtiles": {"INPUT": dem, "LABELS": labels, "TILE_SIZE": 128},
        "traindetector": {"TILES": [str(output("maketrainingtiles"))], "ARCHITECTURE": "yolo", "EPOCHS": 1},
        "teachdetector": {"INPUT": dem, "LABELS": labels, "CLASS_NAME": "barrow"},
        "detectfeatures": {"INPUT": dem},
        "filterdetections": {"INPUT": dem, "DETECTIONS": output("detectfeatures")},
        "scoredetections": {"DETECTIONS": output("detectfeatures"), "LABELS": labels},
        "comparewithregister": {"DETECTIONS": output("detectfeatures"), "REGISTER": labels},
        "measurefeatures": {"INPUT": dem, "FEATURES": labels},
        "survey": {"INPUT": dem, "REGISTER": labels},
        "gazetteer": {"INPUT": dem, "DETECTIONS": output("survey")},
        "fieldpackage": {"INPUT": dem, "DETECTIONS": all_unsure(labels, folder)},
        "sentinelcomposite": {"SCENES": [str(scene)]},
        "landmask": {"INPUT": output("sentinelcomposite"), "TRAINING": cover, "FIELD": "cover", "SUITABLE": "heath"},
        "applymask": {"INPUT": dem, "MASK": output("landmask")},
    }
    return {name: values | {"OUTPUT": output(name)} for name, values in calls.items()}


def as_point_cloud(dem: Path, folder: Path) -> Path:
    """A ground point somewhere in each cell."""
    with open_dem(dem) as terrain:
        heights, grid = terrain.read(terrain.grid.window), terrain.grid
    cells = np.nonzero(np.isfinite(heights))
    places = grid.cells_to_map(*(cells + np.random.default_rng(1).uniform(-0.5, 0.5, np.shape(cells))))
    header = laspy.LasHeader(point_format=6)
    header.add_crs(grid.crs)
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = *places.T, heights[cells]
    cloud.classification = np.full(len(places), 2)
    cloud.write(folder / "points.laz")
    return folder / "points.laz"


def all_unsure(labels: Path, folder: Path) -> Path:
    """The labels as a reviewed layer."""
    mounds = read_features(labels)
    verdicts = {"verdict": np.full(len(mounds), "unsure", dtype=object)}
    write_features(folder / "unsure.gpkg", [mounds.with_columns(verdicts)], "Polygon")
    return folder / "unsure.gpkg"


def land_cover(dem: Path, labels: Path, folder: Path) -> tuple[Path, Path]:
    """A scene that is brighter in the west, and the labels as heath there and as town in the east."""
    with open_dem(dem) as fine:
        grid = fine.coarsened(10).grid
    values = np.random.default_rng(1).normal(0.2, 0.03, (len(BANDS), grid.rows, grid.cols)).astype(np.float32)
    values[..., : grid.cols // 2] += 0.05
    write_geotiff(folder / "scene.tif", grid, [(grid.window, values)], [BandLabel(name) for name in BANDS])
    mounds: Features = read_features(labels)
    is_west = grid.map_to_cells(mounds.centres)[1] < grid.cols // 2
    cover = replace(mounds, columns={"cover": np.where(is_west, "heath", "town").astype(object)})
    write_features(folder / "cover.gpkg", [cover], "Polygon")
    return folder / "scene.tif", folder / "cover.gpkg"
