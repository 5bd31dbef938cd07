"""The gazetteer, read back as Word and Excel would, and the field package's way out and back."""

import csv
import io
import re
import zipfile

import docx
import numpy as np
import pyogrio
import pytest
import shapely
from defusedxml import ElementTree
from PIL import Image
from pyproj import CRS, Transformer

import fieldwalker as fw
from fieldwalker.core.geo.grid_reference import grid_reference

from awkward import VARIANTS
from helpers import (
    MOUNDS,
    NORTH,
    UTM,
    WEST,
    execute,
    files_in,
    mound_centres,
    mound_field,
    read_vector,
    text_of,
    write_raster,
    write_vector,
)

NOTE = '=HYPERLINK("x") <b>Žižka</b> & {{ 7 }}\x0b!'


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("gazetteer") / "Barrow Hill.tif", mound_field())


@pytest.fixture
def reviewed(dem, tmp_path):
    """The four mounds, best first, are accepted, rejected, unsure and not reviewed. The first two are known."""
    path, places = tmp_path / "survey.gpkg", [*fw.detect(dem).centres[:2], (WEST + 235, NORTH - 235)]
    register = write_vector(
        tmp_path / "r.gpkg", shapely.points(places), id=["HER1", "HER2", "HER3"], parish=["Upton"] * 3
    )
    fw.survey(dem, path, register=register)
    execute(
        path,
        *(f"ALTER TABLE detections ADD COLUMN {name} TEXT" for name in ("verdict", "site_note", "verdict_by")),
        f"UPDATE detections SET verdict = 'Accepted', site_note = '{NOTE}', verdict_by = 'Ana' WHERE rank = 1",
        "UPDATE detections SET verdict = 'rejected' WHERE rank = 2",
        "UPDATE detections SET verdict = 'unsure' WHERE rank = 3",
    )
    return path


def words_in(path):
    if path.suffix == ".html":
        return re.sub(r"base64,[^\"]+", "", text_of(path))
    with zipfile.ZipFile(path) as archive:
        return " ".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))


def test_the_word_file_has_an_entry_for_all_but_the_rejected(dem, reviewed, tmp_path):
    assert fw.gazetteer(dem, reviewed, tmp_path / "g.docx").entry_count == 3
    document, rows = docx.Document(tmp_path / "g.docx"), fw.Detections.of(reviewed)
    listed = rows[np.array([0, 2, 3])]
    listed = listed[np.lexsort((listed.centres[:, 0], -listed.centres[:, 1]))]
    headings = [each.text for each in document.paragraphs if each.style.name == "Heading 2"]
    assert headings == [f"{number}. {name}: mound" for number, name in enumerate(listed["site_id"], start=1)]
    assert len(document.inline_shapes) == 4
    entries = [{row.cells[0].text: row.cells[1].text for row in table.rows} for table in document.tables[1:]]
    for entry, row, (x, y) in zip(entries, listed, listed.centres, strict=False):
        east, north = Transformer.from_crs(UTM, 4326, always_xy=True).transform(x, y)
        assert entry["Grid reference"].startswith(f"{x:.0f}, {y:.0f} ({north:.5f}° N, {east:.5f}° E)")
        assert f"{row['height']:.2f} m high" in entry["Measurements"]
        assert (
            ("parish: Upton" in entry["Register"])
            == (entry.get("Note") == NOTE.replace("\x0b", " "))
            == (row["rank"] == 1)
        )
    assert set(entries[-1]) == {"Register", "HER2", "HER3"}, "a rejected detection leaves its entry not seen"
    text = " ".join(each.text for each in document.paragraphs)
    for words in ("gives the coordinates", "covered 0.07 km²", "Rejected, and not listed here: 1. Not reviewed: 1."):
        assert words in text


@pytest.mark.parametrize(("suffix", "table"), [("docx", "xlsx"), ("html", "ods")])
def test_a_public_edition_gives_no_place_away(suffix, table, dem, reviewed, tmp_path):
    x, y = fw.Detections.of(reviewed).centres[0]
    secrets = [str(x)[:5], str(y)[:6], "HER1", "HER3", "Upton", "Žižka", "Ana", "Barrow Hill", "altitude", "UTM"]
    paths = tmp_path / f"g.{suffix}", tmp_path / f"g.{table}"
    for is_public in (False, True):
        fw.gazetteer(dem, reviewed, *paths, public=is_public)
        words = " ".join(map(words_in, paths))
        assert [each for each in secrets if each in words] == ([] if is_public else secrets)
    assert paths[0].suffix == ".html" or len(docx.Document(paths[0]).inline_shapes) == 3


def test_text_stays_text_in_a_page_and_in_tables(dem, reviewed, tmp_path):
    fw.gazetteer(dem, reviewed, tmp_path / "g.html", tmp_path / "g.csv", title="<script>")
    page = (tmp_path / "g.html").read_text("utf-8")
    assert "<b>" not in page and "<script>" not in page and "&lt;b&gt;Žižka&lt;/b&gt; &amp; {{ 7 }}" in page
    assert (tmp_path / "g.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "g.csv").read_text("utf-8-sig"))))
    assert [row["site_note"][:3] for row in rows if row["site_note"]] == ["'=H"]
    fw.gazetteer(dem, reviewed, tmp_path / "g.html", tmp_path / "g.xlsx")
    assert "<f>" not in words_in(tmp_path / "g.xlsx") and "Žižka" in words_in(tmp_path / "g.xlsx")


@pytest.mark.parametrize("variant", ["degrees", "feet", "web mercator"])
def test_bare_points_are_measured_and_drawn_however_the_dem_is_stored(variant, tmp_path):
    points = write_vector(tmp_path / "p.gpkg", shapely.points([*mound_centres(), (WEST + 235, NORTH - 235), (WEST, 0)]))
    fw.gazetteer(VARIANTS[variant](tmp_path), points, tmp_path / "g.docx", tmp_path / "g.xlsx")
    rows = read_vector(tmp_path / "g.xlsx")[1]
    np.testing.assert_allclose(np.sort(rows["height"])[:4], sorted(height for *_, height in MOUNDS), rtol=0.1)
    with zipfile.ZipFile(tmp_path / "g.docx") as archive:
        pictures = [Image.open(archive.open(name)) for name in archive.namelist() if "media" in name]
        assert len(pictures) == 6 and all(np.std(each.convert("L").crop((0, 0, 440, 440))) > 5 for each in pictures)


def test_nothing_to_list_and_too_much(dem, tmp_path):
    assert fw.gazetteer(dem, fw.detect(dem, threshold=1), tmp_path / "g.docx", tmp_path / "g.csv").entry_count == 0
    many = write_vector(tmp_path / "many.gpkg", shapely.points(np.full((5001, 2), (WEST + 9, NORTH - 9))))
    for layer, name, message in ((many, "a.docx", "the limit is 5,000"), (many, "a.pdf", "in .docx or .html")):
        with pytest.raises(fw.FieldwalkerError, match=message):
            fw.gazetteer(dem, layer, tmp_path / name)


def test_lettered_grids_by_known_places():
    """Ben Nevis, the Tower of London, Lerwick, and Carrauntoohil."""
    places = [(216666, 771288, 27700), (533600, 180500, 27700), (447600, 1141300, 27700), (80300, 84400, 29903)]
    assert [grid_reference(*each) for each in places] == [
        "NN 16666 71288",
        "TQ 33600 80500",
        "HU 47600 41300",
        "V 80300 84400",
    ]


@pytest.fixture
def package(dem, reviewed, tmp_path):
    assert fw.field_package(dem, reviewed, tmp_path / "field").site_count == 2
    return tmp_path / "field"


def test_waypoints_have_ids_and_units(package, reviewed):
    points, columns = read_vector(package / "fieldwork.gpx", "waypoints")
    rows = fw.Detections.of(reviewed).to_crs(CRS(4326))
    first = list(columns["name"]).index(rows["site_id"][0])
    assert (
        set(columns["name"]) == set(rows["site_id"][[0, 2]]) and points[first].distance(rows.shapes[0].centroid) < 1e-6
    )
    assert f"{rows['height'][0]:.2f} m high; HER1; {NOTE[:20]}" in columns["desc"][first]
    assert ElementTree.parse(package / "fieldwork.qgs") and str(package.parent) not in text_of(
        package / "fieldwork.qgs"
    )


def visit(package, site_id, **values):
    changes = ", ".join(f"{name} = '{value}'" for name, value in values.items())
    execute(package / "fieldwork.gpkg", f"UPDATE sites SET {changes} WHERE site_id = '{site_id}'")


def test_visits_come_back_by_id_once(dem, package, reviewed, tmp_path):
    ids = fw.Detections.of(reviewed)["site_id"]
    fw.field_package(dem, reviewed, other := tmp_path / "other team")
    (package / "DCIM").mkdir()
    (package / "DCIM" / "1.jpg").write_bytes(b"photo")
    visit(package, ids[2], visit="not_a_site", visit_on="2030-05-02", visit_note="spoil", visit_pic="DCIM/1.jpg")
    visit(package, ids[0], visit="no_access", visit_pic="../r.gpkg")
    visit(other, ids[2], visit="confirmed", visit_on="2030-05-01", visit_note="kerb?")
    names = list(pyogrio.read_info(package / "fieldwork.gpkg", "sites")["fields"])
    new = [np.array([{"visit": "confirmed", "visit_type": "cist"}.get(name)], dtype=object) for name in names]
    spot = shapely.to_wkb([shapely.Point(WEST + 30, NORTH - 200)])
    pyogrio.raw.write(
        package / "fieldwork.gpkg", spot, new, names, layer="sites", geometry_type="Point", crs=UTM, append=True
    )

    assert fw.import_visits(package, reviewed) == {"visit_count": 3, "added_count": 1}
    fw.import_visits(other, reviewed)
    rows = fw.Detections.of(reviewed)
    assert rows["verdict"].tolist() == ["Accepted", "rejected", "rejected", None, "accepted"]
    assert rows["visit_note"][2] == "spoil\nkerb?" and (tmp_path / rows["visit_pic"][2]).read_bytes() == b"photo"
    assert (rows[4]["site_type"], rows[4]["origin"], rows[0]["visit_pic"]) == ("cist", "drawn", None)

    execute(reviewed, "UPDATE detections SET verdict = 'unsure' WHERE rank = 3")
    before = list(fw.Detections.of(reviewed))
    assert fw.import_visits(package, reviewed).added_count == 0 and list(fw.Detections.of(reviewed)) == before
    fw.detect(dem, reviewed)
    assert fw.Detections.of(reviewed)["visit"].tolist() == rows["visit"].tolist()
    with pytest.raises(fw.FieldwalkerError, match="records of visits"):
        fw.field_package(dem, reviewed, package)
    assert len(files_in(tmp_path / "survey_photos")) == 1


def test_a_released_layer_without_ids_and_the_wrong_survey(dem, reviewed, tmp_path):
    found = fw.detect(dem)
    columns = {"score": found["score"], "search": found["search"], "verdict": ["unsure"] * 4}
    released = write_vector(tmp_path / "finds.gpkg", found.shapes, **columns)
    fw.field_package(dem, released, tmp_path / "field")
    visit(tmp_path / "field", found["site_id"][1], visit="confirmed")
    fw.import_visits(tmp_path / "field", released)
    assert read_vector(released)[1]["verdict"].tolist() == ["unsure", "accepted", "unsure", "unsure"]
    other = write_vector(tmp_path / "other.gpkg", found.shapes[2:], score=found["score"][2:])
    before = other.read_bytes()
    with pytest.raises(fw.FieldwalkerError, match="None of the visited sites"):
        fw.import_visits(tmp_path / "field", other)
    with pytest.raises(fw.FieldwalkerError, match="Review them first"):
        fw.field_package(dem, other, tmp_path / "empty")
    assert other.read_bytes() == before
