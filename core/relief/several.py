"""Several pictures of a DEM in one pass: side by side in a folder, or blended into one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.parameters import Length, OneOf, TileSize, checked
from fieldwalker.core.relief.catalogue import BLENDS, PICTURES, named_picture
from fieldwalker.core.relief.picture import Azimuth, Elevation
from fieldwalker.core.relief.picture_files import is_plain_picture, write_pictures
from fieldwalker.core.relief.recipes import Recipe
from fieldwalker.core.relief.render import Cut, Exaggeration
from fieldwalker.core.relief.rendering import Canvas, Rendering, Stretch
from fieldwalker.core.results import Result

_USUAL = ("hillshade", "slope", "slrm", "sky_view_factor", "openness", "vat")


@checked
def relief_pictures(
    dem: RasterInput,
    output: AnyPath,
    *,
    pictures: Sequence[Annotated[str, OneOf(PICTURES)]] = _USUAL,
    file_format: Literal["tif", "png", "jpg"] = "tif",
    eight_bit: bool = False,
    stretch_cut: Cut | None = None,
    azimuth: Azimuth | None = None,
    elevation: Elevation | None = None,
    radius: Length | None = None,
    relief_radius: Length | None = None,
    exaggeration: Exaggeration = 1.0,
    tile_size: TileSize | None = None,
) -> Result:
    """Draw any choice of visualisations in one pass over the DEM, into a folder.

    Args:
        dem: A terrain model.
        output: The folder. Each file is named after the DEM and the settings, and replaces only one of that name.
        pictures: The visualisations to draw.
        file_format: GeoTIFF, or PNG or JPEG with a world file.
        eight_bit: Whether GeoTIFFs hold bytes, with the stretch built in.
        stretch_cut: The percentage of the cells that the stretch leaves out at each end. If None, the usual stretch.
        azimuth, elevation: The sun of hillshades and shadows, in degrees. If None, each picture's own.
        radius, relief_radius: The metres within which the near horizon is sought, and the radius of the simple local
            relief model. If None, each picture's own.
        exaggeration: The heights are multiplied by this first.
        tile_size: In cells. Smaller tiles need less memory, and give the same result.

    Returns:
        `files`, with the path of each picture by its name, and the figure `picture_count`.

    Example:
        files = fw.relief_pictures("dem.tif", "pictures", pictures=["slope", "vat"], file_format="png").files
    """
    if not pictures:
        raise FieldwalkerError(tr("{} is not set. Give it a value.").format("PICTURES"))
    shared = {"azimuth": azimuth, "elevation": elevation, "radius": radius, "relief_radius": relief_radius}
    with open_dem(dem) as terrain, Outputs(terrain) as outputs, stage(0, 0.95):
        if Path(output).is_file():
            outputs.claim(output)
            raise FieldwalkerError(tr("{} is a file. Give a folder for the pictures.").format(output))
        canvas, look = Canvas(terrain, exaggeration, tile_size), Stretch(cut=stretch_cut)
        renderings = {
            name: Rendering(
                canvas, named_picture(name, shared), eight_bit=eight_bit, as_seen=file_format != "tif", stretch=look
            )
            for name in pictures
        }
        files = {name: str(Path(output, f"{each.name}.{file_format}")) for name, each in renderings.items()}
        write_pictures(list(renderings.values()), [outputs.file(path) for path in files.values()])
    log.info(tr("Pictures written: {}. They are in {}.").format(len(files), output))
    return Result(
        files=files, picture_count=len(files), legends={name: each.legend for name, each in renderings.items()}
    )


@checked
def blend_relief(
    dem: RasterInput,
    output: AnyPath,
    *,
    preset: Annotated[str, OneOf(BLENDS)] = "vat",
    layers: Sequence[Any] | None = None,
    blend_file: AnyPath | None = None,
    combination: str | None = None,
    eight_bit: bool = False,
    azimuth: Azimuth | None = None,
    elevation: Elevation | None = None,
    radius: Length | None = None,
    relief_radius: Length | None = None,
    exaggeration: Exaggeration = 1.0,
    tile_size: TileSize | None = None,
) -> Result:
    """Lay visualisations over each other, each with its stretch, blend mode and opacity.

    Args:
        dem: A terrain model.
        output: A GeoTIFF to write, or a PNG or JPEG with a world file.
        preset: A published blend. It is used if there are neither `layers` nor a `blend_file`.
        layers: From the top down, rows of a picture's name, the least and the greatest value to show, the blend mode,
            the opacity in percent, and a colour ramp. All but the name may be None or left off. A limit such as
            `"2%"` leaves out that share of the cells.
        blend_file: A JSON file of the Relief Visualization Toolbox's blender.
        combination: The name of the blend to take from a file that has several.
        eight_bit: Whether a GeoTIFF holds bytes.
        azimuth, elevation: The sun of hillshades and shadows, in degrees. If None, each picture's own.
        radius, relief_radius: The metres within which the near horizon is sought, and the radius of the simple local
            relief model. If None, each picture's own.
        exaggeration: The heights are multiplied by this first.
        tile_size: In cells. Smaller tiles need less memory, and give the same result.

    Returns:
        The picture's `caption`.

    Example:
        fw.blend_relief("dem.tif", "blend.png", layers=[("slrm", -0.3, 0.3, "overlay", 60), ("hillshade", "1%", "1%")])
    """
    if layers and blend_file:
        raise FieldwalkerError(tr("Set either LAYERS or BLEND_FILE, not both."))
    recipe = Recipe.read(Path(blend_file), combination) if blend_file else Recipe.of_rows(layers) if layers else None
    shared = {"azimuth": azimuth, "elevation": elevation, "radius": radius, "relief_radius": relief_radius}
    with open_dem(dem) as terrain, Outputs(terrain, blend_file) as outputs, stage(0, 0.95):
        draft, canvas = outputs.file(output), Canvas(terrain, exaggeration, tile_size)
        draw = recipe.on(canvas, shared) if recipe else named_picture(preset, shared)
        rendering = Rendering(canvas, draw, eight_bit=eight_bit, as_seen=is_plain_picture(output))
        write_pictures([rendering], [draft])
    return Result(caption=rendering.caption, legends={"output": rendering.legend})
