# Written by `make docs`, so that editors know the names that load on first use.
# ruff: noqa
# fmt: off
from typing import Any, Literal
from . import relief as relief
from .core.survey.detections import Detections as Detections
from .core.survey.comparison import Score as Score
from .core.results import Result as Result
from .core.geo.sources import RasterSource as RasterSource
from .core.geo.sources import VectorSource as VectorSource
from .common.errors import FieldwalkerError as FieldwalkerError
from .core.feedback import listening as listening
FUNCTIONS: dict[str, str]
OTHERS: dict[str, str]
def classFactory(iface: Any) -> Any: ...
def survey(dem: Any = None, output: Any = None, relief: Any = None, report: Any = None, *, folder: Any = None, pattern: str = '*', mask: Any = None, buffer: float = 0.0, register: Any = None, id_field: str | None = None, distance: float = 20.0, model: Any = None, threshold: float | None = None, classes: Any = None, terrain: Literal['auto', 'general', 'flat', 'steep', 'combined'] = 'auto', show_coordinates: bool = False, cell_size: float | None = None) -> Result:
    """Search an area, compare what is found with a register, and draw the relief to review it on."""
def detect(dem: Any, output: Any = None, report: Any = None, *, model: Any = None, threshold: float | None = None, classes: Any = None, mask: Any = None, exclude: Any = None, exclude_distance: float = 0.0, show_coordinates: bool = False, device: Literal['auto', 'cpu', 'cuda', 'mps'] = 'auto', tile_size: int | None = None, scheduler: str | None = None, cell_size: float | None = None) -> Detections:
    """Search a DEM for earthworks. A search that was stopped goes on where it was."""
def score(detections: Any, labels: Any, report: Any = None, output: Any = None, *, area: Any = None, uncertain: Any = None, matching: Literal['distance', 'iou'] = 'distance', distance: float = 10.0, min_iou: float = 0.5, score_field: str | None = None, threshold: float | None = None, show_coordinates: bool = False, cell_size: float | None = None) -> Score:
    """Match detections with known sites one to one, best score first, on the ground that was searched."""
def filter_detections(dem: Any, detections: Any, output: Any = None, rejected: Any = None, *, reject: Literal['auto', 'domes', 'pits', 'none'] = 'auto', min_area: float = 30.0, drainage: Any = None, drainage_distance: float = 15.0, exclude: Any = None, exclude_distance: float = 0.0, mask: Any = None, radius: float = 10.0, cell_size: float | None = None) -> Detections:
    """Reject detections by their profile, their size and their place."""
def compare_with_register(detections: Any, register: Any, output: Any = None, not_seen: Any = None, *, id_field: str | None = None, distance: float = 20.0, threshold: float | None = None, area: Any = None, cell_size: float | None = None) -> Detections:
    """Mark each detection as `known` or `new`, and list the entries on searched ground that have no detection."""
def measure_features(dem: Any, features: Any, output: Any = None, *, max_diameter: float = 60.0, cell_size: float | None = None) -> Detections:
    """Fit an outline to the rise or the hollow at each point or rough outline, and measure it."""
def find_similar(dem: Any, detections: Any, examples: Any, *, count: int = 25, seed: int = 1, cell_size: float | None = None) -> Result:
    """Search a survey's ground for what looks most like some sites, and add the best that it lacks."""
def gazetteer(dem: Any, detections: Any, output: Any, table: Any = None, *, title: str | None = None, public: bool = False, cell_size: float | None = None) -> Result:
    """Write a catalogue of all detections that are not rejected, with a summary, a map and a statement of method."""
def field_package(dem: Any, detections: Any, output: Any, *, cell_size: float | None = None) -> Result:
    """Write a folder for QField with the accepted and unsure sites, their relief and a form for the visit."""
def import_visits(package: Any, detections: Any) -> Result:
    """Write the visits of a field package into its survey, by id. Importing them again changes nothing."""
def relief_pictures(dem: Any, output: Any, *, pictures: Any = ('hillshade', 'slope', 'slrm', 'sky_view_factor', 'openness', 'vat'), file_format: Literal['tif', 'png', 'jpg'] = 'tif', eight_bit: bool = False, stretch_cut: float | None = None, azimuth: float | None = None, elevation: float | None = None, radius: float | None = None, relief_radius: float | None = None, exaggeration: float = 1.0, tile_size: int | None = None, cell_size: float | None = None) -> Result:
    """Draw any choice of visualisations in one pass over the DEM, into a folder."""
def blend_relief(dem: Any, output: Any, *, preset: Literal['vat', 'vat_flat', 'vat_steep', 'vat_combined', 'prismatic_openness', 'crim', 'e3mstp', 'e4mstp'] = 'vat', layers: Any = None, blend_file: Any = None, combination: str | None = None, eight_bit: bool = False, azimuth: float | None = None, elevation: float | None = None, radius: float | None = None, relief_radius: float | None = None, exaggeration: float = 1.0, tile_size: int | None = None, cell_size: float | None = None) -> Result:
    """Lay visualisations over each other, each with its stretch, blend mode and opacity."""
def mosaic_tiles(folder: Any, output: Any, *, pattern: str = '*', check_dem: bool = True) -> Result:
    """Join a folder of DEM tiles into one virtual raster."""
def terrain_from_points(points: Any = None, output: Any = None, density: Any = None, *, folder: Any = None, pattern: str = '*', cell_size: float | None = None, classes: Any = (2,), max_gap: float | None = None, crs: str | None = None, height_unit: Literal['auto', 'metres', 'feet', 'us-feet', 'decimetres', 'centimetres', 'millimetres'] = 'auto', extent: Any = None) -> Result:
    """Make one seamless DEM from classified point clouds, by triangulating their ground points."""
def extract_streams(dem: Any, output: Any, raster: Any = None, accumulation: Any = None, *, min_area: float | None = None, cell_size: float | None = None) -> Result:
    """Write the streams of a DEM, as lines that run downhill from junction to junction."""
def walking_time(dem: Any, targets: Any, output: Any = None, *, direction: Literal['to', 'from'] = 'to', surface_distance: bool = True, friction: Any = None, cell_size: float | None = None) -> Any:
    """Write the hours that it takes to walk to or from the nearest target, by Tobler's hiking function."""
def slope_position(dem: Any, output: Any = None, difference: Any = None, *, radius: float = 300.0, cell_size: float | None = None) -> Any:
    """Class the ground as valley, lower slope, flat, middle slope, upper slope or ridge (Weiss 2001)."""
def terrain_variables(dem: Any, output: Any = None, *, variables: Any = 'all', tile_size: int | None = None, cell_size: float | None = None) -> Any:
    """Write any of the 29 terrain variables of Niculiță (2020), as named bands on the DEM's grid."""
def invert_dem(dem: Any, output: Any = None, *, cell_size: float | None = None) -> Any:
    """Turn a DEM upside down within its own range of heights, so that mounds become hollows."""
def site_factors(dem: Any, output: Any = None, *, preset: Literal['default', 'paper'] = 'default', streams: Any = None, mask: Any = None, min_area: float | None = None, radius: float = 300.0, cell_size: float | None = None) -> Any:
    """Write walking time to water, slope, slope position, aspect and elevation, as factors for site prediction."""
def classify_factor(raster: Any, output: Any = None, *, method: Literal['auto', 'quantile', 'equal', 'jenks', 'log-jenks', 'compass', 'breaks', 'categorical'] = 'auto', class_count: int = 10, breaks: Any = None, log_shift: float = 1.0, cell_size: float | None = None) -> Any:
    """Put a raster's values into named classes, numbered from 1."""
def rasterize_factor(polygons: Any, field: str, grid: Any, output: Any, *, cell_size: float | None = None) -> Result:
    """Turn polygons, such as a map of soils, into a factor with a named class for each value of a field."""
def assess_association(factors: Any, sites: Any, output: Any, report: Any = None, *, mask: Any = None, preset: Literal['default', 'paper'] = 'default', footprint: int | None = None, class_count: int = 10, show_coordinates: bool = False, seed: int = 1, cell_size: float | None = None) -> Result:
    """Test, factor by factor, whether the sites lie on other ground than chance would put them on."""
def map_susceptibility(factors: Any = None, sites: Any = None, output: Any = None, classes: Any = None, report: Any = None, ratios: Any = None, weights: Any = None, *, dem: Any = None, streams: Any = None, mask: Any = None, surveyed: Any = None, effort: Any = None, leave_out: str | None = None, method: Literal['ensemble', 'entropy', 'ratio', 'logistic'] = 'ensemble', clustering: bool = True, model: Any = None, model_output: Any = None, next_survey: Any = None, preset: Literal['default', 'paper'] = 'default', footprint: int | None = None, class_count: int = 10, class_rule: Literal['jenks', 'quantile', 'equal'] = 'jenks', folds: int = 5, block_size: float | None = None, simulations: int = 100, show_coordinates: bool = False, seed: int = 1, cell_size: float | None = None) -> Result:
    """Map where sites like the known ones are likely, and test the map on blocks that it was not fitted to."""
def find_candidates(dem: Any, output: Any, *, preset: Literal['default', 'paper'] = 'default', min_diameter: float = 10.0, max_diameter: float = 40.0, min_height: float = 0.15, mask: Any = None, exclude: Any = None, exclude_distance: float = 0.0, cell_size: float | None = None, peak_window: int = 3, min_area: float = 100.0, max_area: float = 5000.0, variables: Any = None, rasters: Any = None, extra_shapes: bool = False, peaks: Any = None, tile_size: int | None = None, scheduler: str | None = None) -> Result:
    """Outline everything that could be a mound, with the variables that a forest learns from."""
def train_forest(candidates: Any, labels: Any, output: Any, report: Any = None, *, dem: Any = None, group_field: str | None = None, uncertain: Any = None, distance: float = 10.0, folds: int = 5, preset: Literal['default', 'paper'] | None = None, trees: int | None = None, sample_size: int | None = None, mtry: int | None = None, node_size: int = 1, selection: Literal['none', 'boruta', 'elimination'] = 'none', tune: bool = False, sweeps: Any = None, show_coordinates: bool = False, seed: int = 1, cell_size: float | None = None) -> Result:
    """Train a random forest to tell known mounds from all other candidates."""
def classify_mounds(candidates: Any, model: Any, output: Any = None, *, threshold: float | None = None, report: Any = None, dem: Any = None, show_coordinates: bool = False, cell_size: float | None = None) -> Detections:
    """Score candidates with a trained forest, and keep the likely mounds."""
def sample_landscape(output: Any, labels: Any = None, register: Any = None, *, size: float = 1500.0, cell_size: float = 1.0, count: int = 40, other_count: int = 0, seed: int = 1) -> Result:
    """Generate a DEM of hills, streams, fields and tracks, with burial mounds among look-alikes."""
def simulate_features(dem: Any, output: Any, labels: Any = None, label_raster: Any = None, *, count: int = 100, kind: Literal['method1', 'method2', 'tar_kiln', 'mound', 'damaged_mound', 'pit', 'hearth', 'ring_bank', 'ring_ditch'] = 'method2', preset: Literal['default', 'paper'] = 'default', min_diameter: float | None = None, max_diameter: float | None = None, min_height: float | None = None, max_height: float | None = None, look_alikes: int = 0, look_alike_kind: Literal['mixed', 'mima_mound', 'rock_outcrop', 'thicket', 'spoil_heap', 'tipped_loads', 'hummock', 'hollow', 'small_hole', 'pond', 'tree_throw', 'roundabout', 'house_platform', 'bank_end', 'facets', 'golf_green'] = 'mima_mound', max_slope: float = 10.0, drainage: Any = None, drainage_distance: float = 15.0, mask: Any = None, exclude: Any = None, exclude_distance: float = 0.0, seed: int = 1, tile_size: int | None = None, cell_size: float | None = None) -> Result:
    """Plant simulated earthworks in a DEM and write their outlines, to train a detector on."""
def make_training_tiles(dem: Any = None, labels: Any = None, *, output: Any, yolo_output: Any = None, yolo_folder: Any = None, preset: Literal['default', 'paper'] = 'default', channels: Any = None, class_field: str | None = None, class_name: str | None = None, radius: float = 8.0, radius_field: str | None = None, negatives: Any = None, negatives_as: Literal['background', 'class'] = 'background', mask: Any = None, cell_size: float | None = None, tile_size: int = 256, min_label_area: float = 0.0, empty_share: float | None = None, validation_share: float = 0.1, test_share: float = 0.1, black: float | None = None, white: float | None = None, seed: int = 1) -> Result:
    """Cut labelled ground into tiles for training a detector."""
def teach_detector(dem: Any, labels: Any, output: Any, report: Any = None, *, class_name: str | None = None, diameter: float | None = None, model: Any = None, seed: int = 1, cell_size: float | None = None) -> Result:
    """Teach a detector new classes, or its own better, from a few examples or from verdicts. It needs no PyTorch."""
def train_detector(tiles: Any, output: Any, report: Any = None, *, architecture: Literal['maskrcnn', 'yolo'] | None = None, backbone: Literal['resnet50', 'resnet18', 'slim', 'darknet53', 'cascade'] | None = None, preset: Literal['default', 'paper'] = 'default', fine_tune: bool = False, model: Any = None, epochs: int | None = None, batch_size: int | None = None, learning_rate: float | None = None, flips: bool = True, rotation: Literal['auto', 'yes', 'no'] = 'auto', blur: bool = True, small_copies: bool = False, pretrained: bool = True, backbone_file: Any = None, device: Literal['auto', 'cpu', 'cuda', 'mps'] = 'auto', show_coordinates: bool = False, seed: int = 1) -> Result:
    """Train Mask R-CNN or YOLOv3 on tiles, and keep the best epoch."""
def sentinel_composite(scenes: Any = None, output: Any = None, clear_dates: Any = None, *, catalogue: str | None = None, date_from: Any = None, date_to: Any = None, cover: Any = None, max_dates: int = 10, collection: str = 'sentinel-2-l2a', cloud_masks: Any = None, statistic: Literal['mean', 'median'] = 'mean', extent: Any = None, max_cloud: float = 100.0, offset: float | None = None, cell_size: float | None = None) -> Result:
    """Combine many dates of Sentinel-2 into one cloud-free image of ten bands, in cells of 10 m."""
def land_mask(composite: Any, training: Any = None, field: str | None = None, suitable: Any = None, *, output: Any, probability: Any = None, model_output: Any = None, report: Any = None, model: Any = None, threshold: float = 0.5, trees: int = 128, show_coordinates: bool = False, seed: int = 1, cell_size: float | None = None) -> Result:
    """Map where mounds are possible, with a random forest that learns from land-cover polygons or was saved earlier."""
def apply_mask(raster: Any, mask: Any, output: Any = None, *, masked_as: Literal['zero', 'nodata'] = 'zero', cell_size: float | None = None) -> Any:
    """Blank all bands of a raster outside a mask, and keep its other values exactly."""
