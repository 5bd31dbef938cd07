"""From the files and folders that a user names to scenes, each with its cloud masks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.feedback import log
from fieldwalker.core.landcover.band_files import is_named_as_band, scenes_of
from fieldwalker.core.landcover.geotiff_scenes import MASK_NAME, band_count, cloud_mask_file, read_geotiff_scene
from fieldwalker.core.landcover.offsets import with_offset
from fieldwalker.core.landcover.safe import METADATA, read_safe
from fieldwalker.core.landcover.scene import BANDS, SentinelScene, date_in

_RASTERS = (".tif", ".tiff", ".vrt")


def gather_scenes(paths: Sequence[Path], mask_paths: Sequence[Path], offset: float | None) -> list[SentinelScene]:
    """Read the scenes' headers, and give each scene its cloud masks and its offset.

    Masks are matched by the date in their names, or else by order. Without any, those beside a scene are used.
    """
    given = list(dict.fromkeys(each.resolve() for path in paths for each in _expanded(path)))
    in_bands = scenes_of(path for path in given if _is_band(path))
    taken = {path for scene in in_bands for path in scene.files.values()}
    loose_masks = [path for path in given if path not in taken and _is_mask(path)]
    sources = [path for path in given if path not in loose_masks and not _is_band(path)]
    # From here on, a scene of several files goes by the path that it would have as one.
    by_path = {next(iter(scene.files.values())).with_name(f"{scene.name}.tif"): scene for scene in in_bands}
    sources += by_path
    if not sources:
        raise FieldwalkerError(
            tr("SCENES contains no Sentinel-2 scene. Give SAFE folders, their ZIP files or GeoTIFFs.")
        )
    masks_of = _paired(sources, list(mask_paths)) if mask_paths else [_beside(path, loose_masks) for path in sources]
    scenes = []
    for path, masks in zip(sources, masks_of, strict=True):
        if path in by_path:
            scene, masks = by_path[path].read(offset), [mask for mask in masks if mask not in taken]
        else:
            scene = read_safe(path) if path.is_dir() or path.suffix.lower() == ".zip" else read_geotiff_scene(path)
        scene = replace(
            scene, masks=[*scene.masks, *map(cloud_mask_file, masks)], files=[*scene.files, *map(str, masks)]
        )
        if masks:
            log.info(
                tr("The clouds of {} are taken from {}.").format(scene.name, ", ".join(mask.name for mask in masks))
            )
        elif not scene.masks and scene.cloud_shapes is None:
            log.warning(
                tr("{} has no cloud mask, so all of it counts as clear. You can give one in CLOUD_MASKS.").format(
                    scene.name
                )
            )
        scenes.append(with_offset(scene, offset))
    return scenes


def _expanded(path: Path) -> Iterator[Path]:
    """The scenes and masks that a path names. A product's metadata file names the product."""
    if not path.exists():
        raise FieldwalkerError(tr("The scene {} does not exist. Check its path.").format(path))
    if METADATA.search(path.name) or path.name == "manifest.safe":
        yield path.parent
    elif path.is_file() or any(METADATA.search(each.name) for each in path.iterdir()):
        yield path
    else:
        for each in sorted(path.iterdir()):
            if each.name.startswith("S2") and (each.is_dir() or each.suffix.lower() == ".zip"):
                yield from _expanded(each)
            elif each.is_dir():
                yield from filter(_is_band, sorted(each.rglob("*")))
            elif _is_band(each) or (_is_raster(each) and date_in(each.name) and _is_scene_or_mask(each)):
                yield each


def _is_scene_or_mask(path: Path) -> bool:
    return _is_mask(path) or band_count(path) >= len(BANDS) - 1


def _is_raster(path: Path) -> bool:
    return path.suffix.lower() in _RASTERS and not path.name.startswith(".")


def _is_band(path: Path) -> bool:
    return is_named_as_band(path) and path.is_file() and band_count(path) == 1


def _is_mask(path: Path) -> bool:
    return _is_raster(path) and bool(MASK_NAME.search(path.stem)) and band_count(path) == 1


def _beside(scene: Path, given: list[Path]) -> list[Path]:
    """The masks, given or in a scene's folder, that share its date or else start with its name."""
    near = dict.fromkeys([*given, *sorted(scene.parent.iterdir())])
    if date := date_in(scene.name):
        return [path for path in near if date_in(path.name) == date and _is_mask(path)]
    return [path for path in near if path.stem.startswith(f"{scene.stem}_") and _is_mask(path)]


def _paired(scenes: list[Path], masks: list[Path]) -> list[list[Path]]:
    dates = [date_in(scene.name) for scene in scenes]
    if all(dates) and all(date_in(mask.name) for mask in masks):
        paired = [[mask for mask in masks if date_in(mask.name) == date] for date in dates]
        unused = [mask.name for mask in masks if date_in(mask.name) not in dates]
        bare = [scene.name for scene, own in zip(scenes, paired, strict=True) if not own and _is_raster(scene)]
        if unused and bare:
            raise FieldwalkerError(
                tr(
                    "No scene has the date of the cloud mask {}, and {} has no mask. Correct the dates in their names."
                ).format(unused[0], bare[0])
            )
        return paired
    if len(masks) != len(scenes):
        raise FieldwalkerError(
            tr(
                "There are {} scenes and {} cloud masks, and not all have a date in their names. Give one "
                "mask per scene in the same order, or put dates such as 20240131 in the names."
            ).format(len(scenes), len(masks))
        )
    return [[mask] for mask in masks]
