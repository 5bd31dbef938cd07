"""Training tiles from pictures that come with their labels."""

from collections.abc import Callable, Iterator

import numpy as np

from fieldwalker.core.detection.channels import Channels, imagery_of, open_bands
from fieldwalker.core.detection.cutting import Sheet, deal_sides
from fieldwalker.core.detection.yolo_labels import LabelledPicture
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.learning.folds import numbered
from fieldwalker.core.networks.outlines import Example


def picture_sides(pictures: list[LabelledPicture], shares: tuple[float, float], rng: np.random.Generator) -> list[int]:
    """The side of the split for each: that of its folder, or else dealt by map sheet."""
    if len({picture.side for picture in pictures} - {None}) > 1:
        return [picture.side or 0 for picture in pictures]
    groups = numbered(np.array([picture.sheet for picture in pictures]))
    return list(deal_sides(np.bincount(groups, [len(each.classes) for each in pictures]), shares, rng)[groups])


def tiles_of_pictures(
    pictures: list[LabelledPicture],
    sides: list[int],
    channels: Channels,
    cut: Callable[[Sheet], Iterator[tuple[int, Example]]],
) -> Iterator[tuple[int, Example]]:
    """Each tile with its side, opening one picture at a time."""
    for index, (picture, side) in enumerate(zip(pictures, sides, strict=True)):
        with (
            open_bands(picture.path, is_image=True) as bands,
            stage(index / len(pictures), (index + 1) / len(pictures)),
        ):
            stored, working = bands[0].band.grid, bands[0].grid
            cols, rows = np.moveaxis(picture.outlines * (stored.cols, stored.rows) - 0.5, -1, 0)
            placed = working.map_to_cells(convert_points(stored.cells_to_map(rows, cols), stored.crs, working.crs))
            outlines = np.stack(placed[::-1], axis=-1) + 0.5
            sides_of = np.full(len(outlines), side)
            yield from cut(Sheet(imagery_of(bands, channels), outlines, picture.classes, sides_of, bare_side=side))
