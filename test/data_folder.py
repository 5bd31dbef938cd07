"""Where the real data lies. It is not part of the repository."""

import os
from pathlib import Path

DATA = Path(os.environ.get("FIELDWALKER_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
