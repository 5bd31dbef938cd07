"""Relief beside RVT.

Real lowland at 1 m in an LZW GeoTIFF, with default settings. `rvt-py` 2.2.3 reads, computes and saves with its own
functions.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fieldwalker.benchmarks.harness import lowland, print_table, seconds
from fieldwalker.test.harness import run
from fieldwalker.test.rvt_peer import VISUALISATIONS, file_to_file

_SETS = (
    "hillshade slope slrm sky_view_factor openness vat",
    "sky_view_factor openness vat prismatic_openness crim e3mstp",
)


def _against_rvt(small: Path, large: Path, output: Path) -> Iterator[list[object]]:
    for name in VISUALISATIONS:
        run(name, INPUT=small, OUTPUT=output)
        row: list[object] = [f"`{name}`"]
        for dem in (large, small):
            ours = seconds(partial(run, name, INPUT=dem, OUTPUT=output))
            theirs = seconds(partial(file_to_file, name, dem, output.with_name("rvt.tif")), 1)
            row += [ours, f"{theirs / ours:.1f}"]
        yield row


def _in_one_run(dem: Path, folder: Path) -> Iterator[list[object]]:
    for names in _SETS:
        row: list[object] = [names.replace(" ", ", ").replace("_", " ")]
        for eight_bit in (False, True):
            draw = partial(run, INPUT=dem, EIGHT_BIT=eight_bit)
            apart = sum(
                seconds(partial(draw, name.replace("_", ""), OUTPUT=folder / "one.tif")) for name in names.split()
            )
            together = seconds(partial(draw, "reliefpictures", PICTURES=names.split(), OUTPUT=folder / "six"))
            row += [together, f"{apart / together:.1f}"]
        yield row


def main(folder: Path) -> None:
    """Print both tables."""
    small, large = lowland(folder / "small.tif", 1000, 1000), lowland(folder / "large.tif", 2000, 3000)
    print_table(("", "6 km²", "Times faster", "1 km²", "Times faster"), _against_rvt(small, large, folder / "ours.tif"))
    print_table(
        ("Six in one run, 6 km²", "Floats", "Times faster than six runs", "8-bit", "Times faster"),
        _in_one_run(large, folder),
    )
