"""Lending an environment the DLLs that QGIS ships on Windows. A virtual environment does not search the PATH."""

from __future__ import annotations

import os
import shutil
import struct
from pathlib import Path

# The Visual C++ runtime, which the wheels of Numba, ONNX Runtime and PyTorch need and do not bring.
_RUNTIME = ("msvcp140*.dll", "vcruntime140*.dll", "vcomp140.dll", "concrt140.dll")
_COPIES = "runtime"


def lend_libraries(environment: Path, *, is_on_qgis_python: bool) -> None:
    """Make an environment find what it lacks in OSGeo4W's folder. Without OSGeo4W, nothing is done."""
    if not (root := os.environ.get("OSGEO4W_ROOT")):
        return
    shipped, system = Path(root, "bin"), Path(os.environ["SYSTEMROOT"], "System32")
    if is_on_qgis_python:
        # Its modules for SQLite and SSL need theirs too.
        folder = ascii(str(shipped))
    elif _version_of(shipped / "msvcp140_1.dll") > _version_of(system / "msvcp140_1.dll"):
        # Copies outlast an upgrade of QGIS.
        (environment / _COPIES).mkdir()
        for library in (each for pattern in _RUNTIME for each in shipped.glob(pattern)):
            shutil.copyfile(library, environment / _COPIES / library.name)
        folder = f"os.path.join(sys.prefix, {_COPIES!r})"
    else:
        return
    # Python runs such a line whenever it starts.
    line = f"import os, sys; os.path.isdir({folder}) and os.add_dll_directory({folder})\n"
    (environment / "Lib" / "site-packages" / "fieldwalker_libraries.pth").write_text(line, encoding="ascii")


def _version_of(library: Path) -> tuple[int, ...]:
    """The version of the linker that made a DLL, which for the runtime is its own. An absent one has the lowest."""
    if not library.is_file():
        return ()
    content = library.read_bytes()
    (header,) = struct.unpack_from("<I", content, 0x3C)
    return struct.unpack_from("BB", content, header + 26)
