"""The model file: a zip of `model.json` and NumPy arrays. Nothing in it is ever executed."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array

FORMAT_VERSION = 1
_HEADER = "model.json"
_MOST_BYTES = 2**30


def write_model(path: Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write a model. The same model gives the same bytes."""
    members = {_HEADER: json.dumps({"format": FORMAT_VERSION, "kind": kind, **header}, indent=1).encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model(path: AnyPath, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and arrays of a model of this kind."""
    name = Path(path).name
    if not Path(path).is_file():
        raise FieldwalkerError(f"The model {path} does not exist. Check its path.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise FieldwalkerError(f"{name} unpacks to more than 1 GB, which no Fieldwalker model does.")
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT_VERSION:
                raise FieldwalkerError(
                    f"{name} has model format {header['format']}, and this Fieldwalker reads up to {FORMAT_VERSION}. "
                    "Update the plugin."
                )
            if header["kind"] != kind:
                raise FieldwalkerError(f"{name} is a {header['kind']} model. Choose a {kind} model.")
            members = [member for member in archive.namelist() if member.endswith(".npy")]
            read = np.lib.format.read_array
            return header, {
                member[:-4]: read(io.BytesIO(archive.read(member)), allow_pickle=False) for member in members
            }
    except FieldwalkerError:
        raise
    except Exception as error:  # Zip, JSON and NumPy each have many ways to reject bytes.
        raise damaged_model(path) from error


def damaged_model(path: AnyPath) -> FieldwalkerError:
    """The error for a file that holds no usable model."""
    return FieldwalkerError(f"{Path(path).name} is damaged or is not a Fieldwalker model. Train the model again.")
