import re

import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Transformer

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.geo import vectors
from fieldwalker.core.geo.sources import VectorSource
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.growing import grow_forest
from fieldwalker.core.mounds import validation
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.classification import classify_mounds
from fieldwalker.core.mounds.explanation import explanation
from fieldwalker.core.mounds.model import MoundModel
from fieldwalker.core.mounds.training import train_forest
from fieldwalker.core.mounds.variables import PROFILE_VARIABLES
from fieldwalker.core.reports import charts
from fieldwalker.core.simulation.landscape import sample_landscape

from helpers import centres, files_in, read_vector, write_raster, write_vector

CRS = "EPSG:32627"


def losses_in(report):
    table = report.read_text("utf-8").split("<h2>Known mounds without")[1].split("</table>")[0]
    return {step: int(lost) for step, lost in re.findall(r"<tr><td>([^<]*)</td><td>(\d+)</td>", table) if int(lost)}


def test_a_forest_finds_the_mounds_of_another_landscape(survey, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "BATCH_ROWS", 50)
    dem, labels, candidates, mounds = (tmp_path / name for name in ("d.tif", "l.gpkg", "c.gpkg", "m.gpkg"))
    sample_landscape(dem, labels, size=700, count=20, seed=4)
    find_candidates(dem, candidates)
    classify_mounds(candidates, survey.model, mounds)
    result = score_detections(mounds, labels)
    assert result["recall"] >= 0.8 and result["precision"] >= 0.8 and result["mean_iou"] > 0.75
    columns = read_vector(mounds)[1]
    assert list(columns) == [
        "rank",
        "score",
        "class",
        "diameter",
        "length",
        "width",
        "bearing",
        "height",
        "depth",
        "volume",
        "altitude",
        "search",
        "site_id",
        "origin",
    ]
    assert (np.diff(columns["score"]) <= 0).all() and set(columns["class"]) == {"mound"}
    assert columns["score"].min() >= MoundModel.load(survey.model).threshold
    assert classify_mounds(candidates, survey.model, mounds, threshold=0)["mound_count"] > 3 * len(columns["score"])


def test_random_labels_show_no_skill(survey, tmp_path):
    shapes = read_vector(survey.candidates)[0]
    chosen = np.random.default_rng(0).choice(shapes, 20, replace=False)
    labels = write_vector(tmp_path / "l.gpkg", shapely.centroid(chosen), CRS)
    assert train_forest(survey.candidates, labels, tmp_path / "m", trees=40)["ap"] < 0.3


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.training
def test_the_same_seed_gives_the_same_model_whatever_the_tiles_and_threads(preset, survey, tmp_path, monkeypatch):
    def model(tile_size, threads, seed):
        monkeypatch.setenv("FIELDWALKER_THREADS", threads)
        find_candidates(survey.dem, tmp_path / "c.gpkg", preset=preset, tile_size=tile_size)
        train_forest(tmp_path / "c.gpkg", survey.labels, tmp_path / "m", trees=20, sample_size=40, folds=2, seed=seed)
        return (tmp_path / "m").read_bytes()

    assert model(100, "1", 5) == model(4000, "3", 5) != model(4000, "3", 6)


def test_labels_as_users_keep_them_give_the_same_model(survey, tmp_path):
    points = centres(read_vector(survey.labels)[0])
    train_forest(
        survey.candidates, write_vector(tmp_path / "a.gpkg", shapely.points(points), CRS), tmp_path / "a", trees=20
    )
    degrees = np.transpose(Transformer.from_crs(CRS, 4326, always_xy=True).transform(*points.T))[::-1]
    messy = [
        shapely.multipoints(degrees[:5]),
        None,
        *shapely.force_3d(shapely.points(degrees[3:]), 99),
        shapely.Point(),
        shapely.Point(9, 9),
    ]
    train_forest(survey.candidates, write_vector(tmp_path / "b.gpkg", messy, "EPSG:4326"), tmp_path / "b", trees=20)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_group_is_never_on_both_sides_of_a_fold(survey, tmp_path, monkeypatch):
    points = centres(read_vector(survey.labels)[0])
    sheets = ["west" if x < 500_350 else "east" for x in points[:, 0]]
    trained_on, grow = [], validation.TrainingSet.grow

    def spy(data, among, *rest):
        trained_on.append(set(data.candidates.centres[data.positive & among, 0] < 500_350))
        return grow(data, among, *rest)

    monkeypatch.setattr(validation.TrainingSet, "grow", spy)
    labels = write_vector(tmp_path / "l.gpkg", shapely.points(points), CRS, sheet=sheets)
    train_forest(survey.candidates, labels, tmp_path / "m", group_field="sheet", trees=20)
    assert sorted(map(sorted, trained_on)) == [[False], [False, True], [True]]


def test_lost_labels_are_traced_to_their_step_and_count_against_recall(survey, tmp_path, caplog):
    points = centres(read_vector(survey.labels)[0])
    with rasterio.open(survey.dem) as dataset:
        heights, transform = dataset.read(1), dataset.transform
    rows, cols = rasterio.transform.rowcol(transform, *points.T)
    heights[rows[0] - 20 : rows[0] + 21, cols[0] - 20 : cols[0] + 21] = np.nan
    levelled = np.s_[rows[1] - 22 : rows[1] + 23, cols[1] - 22 : cols[1] + 23]
    heights[levelled] = heights[levelled].min()
    dem = write_raster(tmp_path / "dem.tif", heights, transform, CRS)
    # Two labels lie on excluded ground, and two others lose their candidates to ground that is excluded round them.
    excluded = [*shapely.points(points[2:4]), *shapely.buffer(shapely.points(points[4:6]), 3)]
    excluded[2:] = shapely.boundary(excluded[2:])
    find_candidates(
        dem, tmp_path / "c.gpkg", exclude=write_vector(tmp_path / "x.gpkg", excluded, CRS), exclude_distance=2
    )
    result = train_forest(tmp_path / "c.gpkg", survey.labels, tmp_path / "m", tmp_path / "r.html", dem=dem, trees=20)
    assert "3 of 24 sites lie outside the searched ground" in caplog.text
    assert losses_in(tmp_path / "r.html") == {
        "Peaks of the local relief": 1,
        "Still in the layer, after the area and your filters": 2,
    }
    assert (result["labels_with_candidate"], result["hits"] + result["misses"]) == (18, 21)


def test_the_paper_preset_reports_its_losses(survey, tmp_path):
    find_candidates(survey.dem, tmp_path / "c.gpkg", preset="paper")
    result = train_forest(tmp_path / "c.gpkg", survey.labels, tmp_path / "m", tmp_path / "r.html", dem=survey.dem)
    losses = losses_in(tmp_path / "r.html")
    assert losses["Peaks"] > 0 and sum(losses.values()) == 24 - result["labels_with_candidate"]
    assert "0.01, 0.9" in (tmp_path / "r.html").read_text("utf-8")


def test_names_stay_text_and_the_report_needs_no_other_file(survey, tmp_path):
    labels = VectorSource(str(survey.labels), name="<script>alert(1)</script>")
    train_forest(survey.candidates, labels, tmp_path / "m", tmp_path / "r.html", trees=10, show_coordinates=True)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert {address[:10] for address in re.findall(r'(?:src|href)="(.*?)"', page)} == {"data:image"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "paper"}, "PRESET is paper, not default"),
        ({"max_diameter": 30}, "MAX_DIAMETER is 30.0, not 40.0"),
        ({"cell_size": 2}, "CELL_SIZE is 2.*, not 1.0"),
    ],
)
def test_candidates_with_other_settings_are_refused(settings, message, survey, tmp_path):
    find_candidates(survey.dem, tmp_path / "c.gpkg", **settings)
    with pytest.raises(FieldwalkerError, match=message):
        classify_mounds(tmp_path / "c.gpkg", survey.model, tmp_path / "o.gpkg")


def test_mistakes_are_named_and_leave_nothing_behind(survey, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    points = shapely.centroid(read_vector(survey.labels)[0])
    cases = {
        r"None of the 24 sites .* around 15.00 E, 47.86 N and the search around 21.00 W": (points, "EPSG:32633"),
        r"Too few known mounds have a candidate \(2\)": (points[:2], CRS),
        "contains lines": ([shapely.LineString(points[:2])], CRS),
        "no points or polygons": ([None], CRS),
    }
    for message, labels in cases.items():
        with pytest.raises(FieldwalkerError, match=message):
            train_forest(survey.candidates, write_vector(tmp_path / "l.gpkg", *labels), out / "m", out / "r.html")
    with pytest.raises(FieldwalkerError, match="not a layer of mound candidates"):
        train_forest(survey.labels, survey.labels, out / "m")
    with pytest.raises(FieldwalkerError, match="at least two regions"):
        train_forest(survey.candidates, survey.labels, out / "m", group_field="class")
    assert files_in(out) == []


@pytest.mark.training
def test_real_mounds_cross_validated_by_patch(real_data, tmp_path):
    folder = real_data("laboreiro-mounds")
    shapes, columns = read_vector(folder / "mounds.gpkg")
    visible = columns["visible"] == 1
    labels = write_vector(tmp_path / "l.gpkg", shapes[visible], "EPSG:3763", patch=columns["patch"][visible])
    uncertain = write_vector(tmp_path / "u.gpkg", shapes[~visible], "EPSG:3763")
    assert find_candidates(folder / "dtm.vrt", tmp_path / "c.gpkg")["searched_km2"] == 1.95
    result = train_forest(tmp_path / "c.gpkg", labels, tmp_path / "m", uncertain=uncertain, group_field="patch")
    assert result["labels_with_candidate"] >= 38
    # A guard against regressions, with room for other library versions; `make bench` measures the figure itself.
    assert result["ap"] > 0.8


def test_plots_show_metres_where_the_fields_hold_another_scale(survey, tmp_path, monkeypatch):
    boxes, draw = {}, charts.box_panels
    monkeypatch.setattr(charts, "box_panels", lambda panels: boxes.update(panels) or draw(panels))
    table = np.column_stack([read_vector(survey.candidates)[1][name] for name in ("rise", "rough_in")]).astype("f4")
    heights = read_vector(survey.candidates)[1]["height"]
    grown = grow_forest(table, heights > 0.6, ForestRecipe(20, 1, 0.6), 1)
    explanation(grown, {name: PROFILE_VARIABLES[name] for name in ("rise", "rough_in")}, 1)
    assert np.median(boxes["rise, m"]["Mounds"]) == pytest.approx(np.median(heights[heights > 0.6]), rel=0.35)
    assert np.median(boxes["rough_in, m"]["Other candidates"]) < 0.1
