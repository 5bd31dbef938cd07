"""Files that tests, benchmarks and scripts share. The real data is not part of the repository."""

import os
from pathlib import Path

DATA = Path(os.environ.get("FIELDWALKER_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
# The detector that version 0.1 bundled.
FIRST_DETECTOR = Path(__file__).parent / "stored" / "yolo_format_1_bundled.fwmodel"
