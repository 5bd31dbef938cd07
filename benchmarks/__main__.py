"""`make bench` runs all benchmarks; `make bench ONLY=mound_speed` runs one. Each rewrites its result and the page."""

import importlib
import io
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from fieldwalker.benchmarks.page import BENCHMARKS, record
from fieldwalker.test.data_folder import DATA
from fieldwalker.test.harness import running_qgis


class _Echo(io.StringIO):
    """Keeps what is printed, and shows it too."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


if not DATA.is_dir():
    sys.exit(f"The benchmarks need real terrain in {DATA}. Set FIELDWALKER_DATA to its folder.")
with running_qgis():
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(_Echo()) as printed:
            importlib.import_module(f"fieldwalker.benchmarks.{name}").main(Path(folder))
        record(name, printed.getvalue())
