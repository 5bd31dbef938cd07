"""From a DEM to a ranked layer of finds, in one streaming pass."""

import hashlib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.ranges import check_choice, check_range
from fieldwalker.common.staging import AnyPath, staged_if_given
from fieldwalker.common.verdicts import SEARCH_FIELD
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import imagery_of, open_bands
from fieldwalker.core.detection.detector import BUNDLED, LOOK_ALIKE_CLASS, Detector
from fieldwalker.core.detection.measuring import measure
from fieldwalker.core.detection.scanning import Scanner
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.journal import Journal, open_journal
from fieldwalker.core.geo.masks import Mask, PolygonMask, RasterMask, open_mask
from fieldwalker.core.geo.sources import AreaInput, RasterInput, paths_of
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.networks.outlines import Found, boxes_of, polygons_of
from fieldwalker.core.parameters import Device, Share, TileSize, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.coverage import coverage_remarks
from fieldwalker.core.survey.footprint import Seen, footprint, seen_in
from fieldwalker.core.survey.matching import best_of_overlaps
from fieldwalker.core.survey.search import Searched
from fieldwalker.core.survey.survey_file import staged_survey

_LEAST_SHARE_SEEN = 0.5
_COLUMNS = ("score", "class", "diameter", "height", "depth")


@checked
def detect_features(
    dem: RasterInput,
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    model: AnyPath | None = None,
    threshold: Share | None = None,
    classes: str | None = None,
    mask: AreaInput | None = None,
    show_coordinates: bool = False,
    device: Device = "auto",
    tile_size: TileSize | None = None,
    scheduler: str | None = None,
) -> Result:
    """Write what `model`, or else the bundled detector, finds: polygons with score, class and size, best first.

    `threshold` is by default the model's own. `classes` lists those to keep, with commas. Only `mask` is searched.
    If `output` holds earlier detections, it is updated and keeps their review. A search that was stopped goes on
    where it was. With a `scheduler`, it runs on that Dask cluster.
    """
    check_range("TILE_SIZE", 16 if tile_size is None else tile_size, 16, 8192)
    detector = Detector.load(model or BUNDLED)
    threshold = detector.threshold if threshold is None else threshold
    wanted = _wanted_classes(detector, classes)
    # The journal goes last, so that a result that cannot be written is not lost with it.
    with ExitStack() as last, ExitStack() as stack:
        imagery = imagery_of(stack.enter_context(open_bands(dem, detector.channels.is_image)), detector.channels)
        ground = imagery.dem
        inputs = [*ground.band.files, *paths_of(model or BUNDLED, mask)]
        protect_inputs(inputs, [output, report])
        survey = stack.enter_context(staged_survey(output, inputs, "Polygon", ground.band.grid.corners, ground.crs))
        report_draft = stack.enter_context(staged_if_given(report))
        in_mask = stack.enter_context(open_mask(mask, ground.grid))
        scanner = Scanner(detector, device, imagery, threshold)
        with open(model or BUNDLED, "rb") as file:
            job = (ground.band.fingerprint(), in_mask.fingerprint(), hashlib.file_digest(file, "sha256").digest())
        journal = last.enter_context(open_journal(job, float(threshold), wanted, device, scanner.tiling(tile_size)))
        with stage(0, 0.95):
            finds, seen = _scan(scanner, in_mask, wanted, tile_size, scheduler, journal)

        km2, shape = sum(each.cells for each in seen) * ground.cell**2 / 1e6, footprint(seen, ground)
        if not km2:
            raise FieldwalkerError(
                tr("MASK covers no cell of {} that has data. Check the mask and its CRS.").format(ground.name)
            )
        if isinstance(in_mask, PolygonMask):
            shape = shapely.intersection(shape, shapely.union_all(in_mask.shapes))
        settings = {"model": Path(model).stem[:30] if model else "bundled", "threshold": round(threshold, 4)}
        searched = Searched.of(ground, settings, km2, shape, _reported_classes(detector) if model else None)
        search = searched.search
        finds = finds[best_of_overlaps(finds.shapes, finds.columns["score"])]
        finds = finds[in_mask.keeps(finds.shapes)]
        texts = np.full(len(finds), search.text, dtype=object)
        columns = {"rank": np.arange(1, len(finds) + 1), **finds.columns, SEARCH_FIELD: texts}
        finds = Features(finds.shapes, columns, finds.crs)
        survey.write(finds.to_crs(ground.crs), [searched])
        limits = coverage_remarks(ground, km2, has_mask=bool(mask))
        if report_draft:
            # Matplotlib takes longer to load than a small search.
            from fieldwalker.core.detection.finds_report import finds_report

            finds_report(finds, imagery, search, limits, not model, show_coordinates).save(report_draft)
    for remark in limits:
        log.info(remark)
    log.info(tr("{:,} finds in {:.4g} km², at a threshold of {:.3g}.").format(len(finds), search.km2, threshold))
    return Result(detection_count=len(finds), searched_km2=search.km2)


def _scan(
    scanner: Scanner,
    in_mask: Mask,
    wanted: list[int],
    tile_size: int | None,
    scheduler: str | None,
    journal: Journal | None,
) -> tuple[Features, list[Seen]]:
    """The finds in and around the mask, and what each tile saw. Polygons are not yet taken off its outline."""
    detector, imagery, tiling = scanner.model, scanner.imagery, scanner.tiling(tile_size)
    ground, near_mask = imagery.dem, in_mask.surroundings(detector.widest)

    def examine(tile: Tile) -> tuple[list[list[float]], Seen]:
        has_height = np.isfinite(tile.values[tile.own])
        is_inside = has_height & in_mask(tile.window)
        found = scanner.scan(tile, is_inside if near_mask is in_mask else has_height & near_mask(tile.window))
        seen = seen_in(has_height if isinstance(in_mask, PolygonMask) else is_inside, tile.window, ground.grid)
        rows = _measured_rows(found.pick(np.isin(found.classes, wanted)), tile, detector)
        return rows.tolist(), seen._replace(cells=int(np.count_nonzero(is_inside)))

    def other_inputs(tile: Tile) -> list[Array]:
        masks = [in_mask(tile.window)] if isinstance(in_mask, RasterMask) else []
        return [*masks, *(band.read(tile.padded) for band in imagery.bands[1:])]

    parts, seen = [_features_of([], detector, ground.grid.crs)], []
    for rows, tile_seen in map_tiles(
        ground,
        examine,
        tiling.halo,
        tiling.size,
        lattice=tiling.lattice,
        wanted=None if type(in_mask) is Mask else lambda window: bool(near_mask(window).any()),
        scheduler=scheduler,
        journal=journal,
        other_inputs=other_inputs,
    ):
        parts += [_features_of(rows, detector, ground.grid.crs)] if rows else []
        seen.append(Seen(*tile_seen))
    return Features.joined(parts).in_place_order(), seen


def _reported_classes(detector: Detector) -> list[str]:
    return [name for name in dict.fromkeys(detector.classes) if name != LOOK_ALIKE_CLASS]


def _wanted_classes(detector: Detector, listed: str | None) -> list[int]:
    known = _reported_classes(detector)
    names = [plain_name(name) for name in (listed or "").replace(";", ",").split(",") if name.strip()]
    for name in names:
        check_choice("CLASSES", name, known)
    return [number for number, name in enumerate(detector.classes) if name in (names or known)]


def _measured_rows(found: Found, tile: Tile, detector: Detector) -> Array:
    """A row per find: _COLUMNS, then its outline on the map. A picture has no heights, so YOLO's boxes stay there."""
    is_yolo, is_image = detector.draws_boxes, detector.channels.is_image
    measured = [measure(tile, outline, is_rough=is_yolo and not is_image) for outline in found.outlines]
    outlines = np.reshape([each.outline for each in measured], found.outlines.shape)
    height, depth, share_seen = np.reshape([each[1:] for each in measured], (-1, 3)).T
    diameter = 2 * np.sqrt(shapely.area(polygons_of(outlines)) / np.pi) * tile.cell
    if is_yolo and is_image:
        outlines = boxes_of(outlines)[:, [[0, 1], [0, 3], [2, 3], [2, 1]]]
    height, depth = (np.where(is_image, np.nan, each.round(2)) for each in (height, depth))
    points = tile.grid.cells_to_map(outlines[..., 1] - 0.5, outlines[..., 0] - 0.5)
    numbers = (found.scores.round(5), found.classes, diameter.round(1), height, depth)
    rows = np.column_stack([*numbers, points.reshape(-1, 2 * points.shape[1])])
    return np.asarray(rows[(share_seen > _LEAST_SHARE_SEEN) & (shapely.area(polygons_of(points)) > 0)])


def _features_of(rows: list[list[float]], detector: Detector, crs: CRS | None) -> Features:
    table = np.array(rows or np.empty((0, len(_COLUMNS) + 2)))
    columns = dict(zip(_COLUMNS, table[:, : len(_COLUMNS)].T.copy(), strict=True))
    columns["class"] = np.array(detector.classes, dtype=object)[columns["class"].astype(int)]
    points = table[:, len(_COLUMNS) :]
    return Features(polygons_of(points.reshape(-1, points.shape[1] // 2, 2)), columns, crs)
