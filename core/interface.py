"""What `import fieldwalker` adds to the functions that take paths.

Inputs may be arrays, DataArrays, GeoDataFrames and `Detections`. A search returns its detections, and a raster comes
back as an array if it is given no file. Messages name arguments as Python spells them.
"""

import inspect
import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial, wraps
from inspect import Parameter
from pathlib import Path
from typing import Any

from fieldwalker.common.language import naming_parameters
from fieldwalker.core import core_function
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.datasets import open_dataset
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.in_memory import ArrayRaster, is_array
from fieldwalker.core.geo.sources import RasterSource, VectorSource
from fieldwalker.core.geo.vector_output import geometry_type, write_features
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Rule, rules_of
from fieldwalker.core.relief.picture import Picture
from fieldwalker.core.relief.render import render
from fieldwalker.core.relief.rendering import Canvas, Rendering, Stretch

# Their one result that matters is a raster on the input's grid.
RETURN_RASTERS = {"walking_time", "slope_position", "terrain_variables", "invert_dem", "site_factors"}
RETURN_RASTERS |= {"classify_factor", "apply_mask"}
RETURN_DETECTIONS = {"detect", "filter_detections", "classify_mounds", "compare_with_register", "measure_features"}

_CELL_SIZE = Parameter("cell_size", Parameter.KEYWORD_ONLY, default=None, annotation=float | None)
# Dialogs have these beside a DEM.
_OF_A_SOURCE = {"HEIGHT_UNIT": "height_unit", "CHECK_DEM": "check", "EXTENT": "extent", "BAND": "band"}


def public_function(name: str, path: str) -> Callable[..., Any]:
    """The function at a dotted path under `fieldwalker.core`, for use from Python."""
    function = core_function(path)
    rules, parameters = rules_of(function), dict(inspect.signature(function).parameters)
    takes_cell_size = "cell_size" not in rules and any(RasterSource in rule.types for rule in rules.values())
    if takes_cell_size:
        parameters["cell_size"] = _CELL_SIZE
    if name in RETURN_RASTERS:
        parameters["output"] = parameters["output"].replace(default=None)
    signature = inspect.Signature(list(parameters.values()))

    @wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        given = dict(signature.bind(*args, **kwargs).arguments)
        with _python_names(parameters), _Inputs(given.pop("cell_size", None) if takes_cell_size else None) as inputs:
            arguments = {key: inputs.as_files(key, value, rules[key]) for key, value in given.items()}
            if name in RETURN_DETECTIONS:
                return function(**arguments).detections
            if name not in RETURN_RASTERS or arguments.get("output"):
                return function(**arguments)
            output = inputs.new_file("output.tif")
            function(**arguments | {"output": output})
            with open_dataset(str(output)) as dataset:
                return inputs.result(dataset.read(), dataset.descriptions, name)

    return _named(public, "fieldwalker", name, signature)


def public_visualisation(visualisation: Callable[..., Picture]) -> Callable[..., Any]:
    """A function of a `Patch` as one of an array or a file."""
    shared = dict(inspect.signature(render).parameters)
    del shared["visualisation"], shared["settings"]
    shared["output"] = shared["output"].replace(default=None)
    own = list(inspect.signature(visualisation).parameters.values())[1:]
    dem, output, *others = shared.values()
    signature, dem_rule = inspect.Signature([dem, output, _CELL_SIZE, *own, *others]), Rule.of(dem.annotation)

    @wraps(visualisation)
    def public(*args: Any, **kwargs: Any) -> Any:
        given = dict(signature.bind(*args, **kwargs).arguments)
        if isinstance(given.get("output"), int | float):
            raise TypeError("The second argument is the output's path. Give the cell size as cell_size=.")
        with _python_names(signature.parameters), _Inputs(given.pop("cell_size", None)) as inputs:
            source, path = inputs.as_files("dem", given.pop("dem"), dem_rule), given.pop("output", None)
            if path:
                return render(visualisation, source, path, **given)
            for name in set(given) & set(shared):
                Rule.of(shared[name].annotation).apply(name, given[name])
            options = {name: given.pop(name, each.default) for name, each in zip(list(shared)[2:], others, strict=True)}
            with open_dem(source) as terrain:
                canvas = Canvas(terrain, options["exaggeration"], options["tile_size"])
                stretch = Stretch(options["stretch_min"], options["stretch_max"], options["stretch_cut"])
                rendering = Rendering(
                    canvas, partial(visualisation, **given), eight_bit=options["eight_bit"], stretch=stretch
                )
                return inputs.result(rendering.to_array(), rendering.band_names, visualisation.__name__)

    return _named(public, "fieldwalker.relief", visualisation.__name__, signature)


def _named(function: Any, module: str, name: str, signature: inspect.Signature) -> Callable[..., Any]:
    """Have `help` show the function as users call it. The annotations are for files only, so they are left out."""
    function.__module__, function.__name__, function.__qualname__ = module, name, name
    function.__signature__ = inspect.Signature(
        [each.replace(annotation=Parameter.empty) for each in signature.parameters.values()]
    )
    return function  # type: ignore[no-any-return]


class _Inputs(ExitStack):
    """Holds the inputs that are in memory as files, until the block ends."""

    def __init__(self, cell_size: float | None) -> None:
        super().__init__()
        self._cell_size = cell_size
        self._first_array: ArrayRaster | None = None

    def new_file(self, name: str) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), name)

    def as_files(self, name: str, value: Any, rule: Rule) -> Any:
        if rule.is_list and RasterSource in rule.types and (is_array(value) or isinstance(value, list | tuple)):
            items = [value] if is_array(value) else value
            return [source for each in items for source in self._bands(name, each)]
        if RasterSource in rule.types and is_array(value):
            return self._bands(name, value)[0]
        if VectorSource in rule.types and not isinstance(value, tuple(filter(inspect.isclass, rule.types))):
            return self._layer(name, value)
        return value

    def _bands(self, name: str, value: Any) -> list[Any]:
        if not is_array(value):
            return [value]
        raster = ArrayRaster.of(value, self._cell_size, self._first_array)
        self._first_array = self._first_array or raster
        source = self.enter_context(raster.as_source(str(getattr(value, "name", None) or name)))
        return [replace(source, band=band) for band in range(1, len(raster.bands) + 1)]

    def _layer(self, name: str, value: Any) -> Any:
        rows = Features.of_geodataframe(value) if hasattr(value, "geometry") and hasattr(value, "crs") else value
        if not isinstance(rows, Features):
            return value
        path = self.new_file("layer.gpkg")
        write_features(path, [rows], geometry_type(rows.shapes[rows.shapes != None]))  # noqa: E711
        return VectorSource(str(path), name=name)

    def result(self, bands: Array, band_names: Sequence[str], name: str) -> Any:
        if self._first_array:
            return self._first_array.same_kind(bands, band_names, name)
        return bands if len(bands) > 1 else bands[0]


def _python_names(parameters: Collection[str]) -> AbstractContextManager[None]:
    """Have messages name the arguments, in place of the algorithm's parameters."""
    names = {old: f"RasterSource.{new}" for old, new in _OF_A_SOURCE.items()}
    names |= {name.upper(): name for name in parameters if name != "dem"}
    return naming_parameters(names | {"INPUT": "dem" if "dem" in parameters else next(iter(parameters))}, "`{}`")
