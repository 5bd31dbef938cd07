"""The report of any search: the best detections as close-ups."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from fieldwalker.common.language import tr, trn
from fieldwalker.common.site_words import kind_in_words
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window, cells_to_pixels
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.relief.shading import hillshade
from fieldwalker.core.reports.close_ups import CloseUp, gallery
from fieldwalker.core.reports.page import Figure, Report, Table
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.profiles import axis_profiles

_SHOWN = 24


def detections_report(
    detections: Detections,
    dem: Dem,
    remarks: Sequence[str],
    settings: Mapping[str, object],
    *,
    show_coordinates: bool,
    picture: Callable[[Window], Array] | None = None,
) -> Report:
    """The detections come best first. Without coordinates the report also leaves out names, which hint at them.

    If a picture was searched, `picture` gives its windows from 0 to 1, and there are no profiles.
    """
    remarks = [
        *remarks,
        tr("A score ranks the detections and is not a probability. Only a visit can tell what each one is."),
    ]
    if not show_coordinates:
        remarks.append(
            tr("Coordinates and file names are left out. You can find each detection in the layer by its rank.")
        )
    best, figures, tables = detections[:_SHOWN], [], []
    if len(best):
        close_ups = [_close_up(row, dem, picture) for row in best.to_crs(dem.grid.crs)]
        caption = tr(
            "Each picture gives the rank, class, score and diameter. North is up, and the light comes from the "
            "north-west. The profiles follow the long axis (blue) and the short axis, in metres."
        )
        figures.append(Figure(tr("The best detections"), gallery(close_ups), caption))
        tables.append(_sizes(best, show_coordinates))
    settings = {"DEM": dem.name if show_coordinates else None, **settings}
    return Report(tr("Detections"), _finding(detections), remarks, figures, tables, settings)


def _finding(detections: Detections) -> str:
    km2 = detections.searched_km2 or sum(each.record.km2 for each in detections.searches)
    if not len(detections):
        return tr("The search of {:,.2f} km² found nothing.").format(km2)
    classes = ", ".join(f"{kind_in_words(name)}: {count}" for name, count in Counter(detections["class"]).most_common())
    return trn(
        "The search of {:,.2f} km² found {:,} possible site ({}).",
        "The search of {:,.2f} km² found {:,} possible sites ({}).",
        len(detections),
    ).format(km2, len(detections), classes)


def _sizes(detections: Detections, show_coordinates: bool) -> Table:
    header = [tr("Rank"), tr("Class"), tr("Score"), tr("Diameter, m"), tr("Height, m"), tr("Depth, m")]
    decimals = {"score": 2, "diameter": 1, "height": 2, "depth": 2}
    rows = [
        [
            row["rank"],
            kind_in_words(row["class"]),
            *("" if row[name] is None else f"{row[name]:.{n}f}" for name, n in decimals.items()),
        ]
        for row in detections
    ]
    caption, crs = tr("Height and depth are measured from the ground around each detection."), detections.crs
    if show_coordinates:
        digits = 6 if crs and crs.is_geographic else 0
        header += ["x", "y"]
        for cells, centre in zip(rows, detections.centres, strict=True):
            cells += [f"{each:.{digits}f}" for each in centre]
        if crs:
            caption += " " + tr("Coordinates are in {}.").format(crs.name)
    return Table(tr("Their sizes"), header, rows, caption)


def _close_up(row: dict[str, Any], dem: Dem, picture: Callable[[Window], Array] | None) -> CloseUp:
    kind = kind_in_words(row["class"])
    title = f"{row['rank']}. {kind[:18]}, {row['score']:.2f}, {row['diameter']:.1f} m"
    rows, cols = dem.grid.map_to_cells(shapely.get_coordinates(row["geometry"]))
    reach = int(max(1.3 * np.ptp(rows), 1.3 * np.ptp(cols), 16))
    window = Window(round((rows.min() + rows.max()) / 2), round((cols.min() + cols.max()) / 2), 1, 1).grown(reach)
    outline = cells_to_pixels(rows, cols) - window.origin
    if picture:
        return CloseUp(title, picture(window), outline, [])
    shade = hillshade(Patch(dem.read, window, dem.grid.window, dem.cell)).values
    if np.isnan(shade).all():
        return CloseUp(title, shade, outline, [])
    low, high = np.nanquantile(shade, [0.002, 0.998])
    profiles = axis_profiles(dem, row["geometry"], length=1.6)
    floor = np.nanmin([np.inf, *np.concatenate([heights for _, heights in profiles])])
    shown = (shade - low) / max(high - low, 0.05)
    return CloseUp(title, shown, outline, [(along, heights - floor) for along, heights in profiles])
