"""The report of a search: the best finds as close-ups."""

from collections import Counter

import numpy as np
import shapely

from fieldwalker.common.language import tr, trn
from fieldwalker.core.detection.channels import Imagery
from fieldwalker.core.detection.profiles import axis_profiles
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.relief.shading import hillshade
from fieldwalker.core.reports.close_ups import CloseUp, gallery
from fieldwalker.core.reports.page import Figure, Report, Table
from fieldwalker.core.survey.search import Search

_SHOWN = 24


def finds_report(
    finds: Features, imagery: Imagery, search: Search, limits: list[str], is_bundled: bool, shows_coordinates: bool
) -> Report:
    """`finds` are on the working grid, best first. Without coordinates it also leaves out names, which hint at them."""
    counts = ", ".join(f"{name}: {count:,}" for name, count in Counter(finds.columns["class"]).most_common())
    if len(finds):
        found = trn("{:,} possible site ({})", "{:,} possible sites ({})", len(finds)).format(len(finds), counts)
    finding = tr("The search of {:,.2f} km² found {}.").format(search.km2, found if len(finds) else tr("nothing"))
    remarks = [*limits, tr("A score ranks the finds and is not a probability. Only a visit can tell what each one is.")]
    if is_bundled:
        remarks.append(
            tr("The bundled detector learned from simulated earthworks. Dunes and landscaped ground can fool it.")
        )
    if not shows_coordinates:
        remarks.append(tr("Coordinates and file names are left out. Each find has the same rank in the layer."))
    best = finds[:_SHOWN]
    header = [tr("Rank"), tr("Class"), tr("Score"), tr("Diameter, m"), tr("Height, m"), tr("Depth, m")]
    rows = [
        [rank, name, f"{score:.2f}", f"{width:.1f}", *("" if np.isnan(each) else f"{each:.2f}" for each in relief)]
        for rank, name, score, width, *relief in zip(
            *(best.columns[name] for name in ("rank", "class", "score", "diameter", "height", "depth")), strict=True
        )
    ]
    dem, caption = imagery.dem, tr("Height and depth are from the ground around each find.")
    if shows_coordinates:
        digits = 6 if dem.crs and dem.crs.is_geographic else 0
        header += ["x", "y"]
        for row, centre in zip(rows, best.to_crs(dem.crs).centres, strict=True):
            row += [f"{each:.{digits}f}" for each in centre]
        caption += tr(" Coordinates are in {}.").format(dem.crs.name) if dem.crs else ""
    figures, tables = [], []
    if len(best):
        close_ups = [
            _close_up(imagery, shape, f"{row[0]}. {str(row[1])[:18]}, {row[2]}, {row[3]} m")
            for shape, row in zip(best.shapes, rows, strict=True)
        ]
        reading = tr("Rank, class, score and diameter. North is up, and relief is lit from the north-west. ")
        reading += tr("Profiles run along the long (blue) and the short axis, in metres.")
        figures, tables = (
            [Figure(tr("The best finds"), gallery(close_ups), reading)],
            [Table(tr("Their sizes"), header, rows, caption)],
        )
    settings = {
        "DEM": dem.name if shows_coordinates else None,
        tr("Model"): search.settings["model"] if shows_coordinates or is_bundled else tr("your own"),
        tr("Channels"): imagery.channels,
        "THRESHOLD": search.settings["threshold"],
    }
    return Report(tr("Detected features"), finding, remarks, figures, tables, settings)


def _close_up(imagery: Imagery, shape: shapely.Polygon, title: str) -> CloseUp:
    dem = imagery.dem
    rows, cols = dem.grid.map_to_cells(shapely.get_coordinates(shape))
    reach = int(max(1.3 * np.ptp(rows), 1.3 * np.ptp(cols), 16))
    window = Window(round((rows.min() + rows.max()) / 2), round((cols.min() + cols.max()) / 2), 1, 1).grown(reach)
    outline = np.stack([cols - window.left, rows - window.top], axis=1) + 0.5
    if imagery.channels.is_image:
        return CloseUp(title, np.mean(imagery.pictures(Tile.read(dem, window, 0), window), axis=0) / 255, outline, [])
    shade = hillshade(Patch(dem.read, window, dem.grid.window, dem.cell)).values
    low, high = np.nanquantile(shade, [0.002, 0.998])
    profiles = axis_profiles(dem, shape, length=1.6)
    floor = np.nanmin([np.inf, *np.concatenate([heights for _, heights in profiles])])
    return CloseUp(
        title, (shade - low) / max(high - low, 0.05), outline, [(along, up - floor) for along, up in profiles]
    )
