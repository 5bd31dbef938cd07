"""The model file: a zip of `model.json` and NumPy arrays. Nothing in it is ever executed."""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.model_header import MODEL_HEADER, header_of
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.archive import get_array, put_array, put_header

FORMAT_VERSION = 2
_MOST_BYTES = 2**30


def write_model(
    path: Path,
    kind: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    is_packed: bool = True,
    version: int = 1,
) -> None:
    """Write a model. The same model gives the same bytes. Without `is_packed`, arrays are not compressed.

    `version` is the oldest format that can hold it, so that an older Fieldwalker reads all that it can.
    """
    with zipfile.ZipFile(path, "w") as archive:
        put_header(archive, MODEL_HEADER, {"format": version, "kind": kind, **header})
        for name, array in arrays.items():
            put_array(archive, name, array, None if is_packed else 0)


def read_model(path: AnyPath, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and arrays of a model of this kind."""
    name = Path(path).name
    if not Path(path).is_file():
        raise FieldwalkerError(tr("The model {} does not exist. Check its path.").format(path))
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise FieldwalkerError(
                    tr("{} is larger than 1 GB when unpacked, so it is not a Fieldwalker model.").format(name)
                )
            header = json.loads(archive.read(MODEL_HEADER))
            if header["format"] > FORMAT_VERSION:
                raise FieldwalkerError(
                    tr("{} has model format {}, and this Fieldwalker reads up to {}. Update the plugin.").format(
                        name, header["format"], FORMAT_VERSION
                    )
                )
            if header["kind"] != kind:
                text = tr("{} is the wrong kind of model. It is: {}. This tool needs: {}.")
                raise FieldwalkerError(text.format(name, _kind_in_words(header["kind"]), _kind_in_words(kind)))
            names = [member.removesuffix(".npy") for member in archive.namelist() if member.endswith(".npy")]
            return header, {name: get_array(archive, name) for name in names}
    except FieldwalkerError:
        raise
    except Exception as error:  # Zip, JSON and NumPy each have many ways to reject bytes.
        raise damaged_model(path) from error


def _kind_in_words(kind: str) -> str:
    words = {
        "detector": tr("a trained detector"),
        "taught detector": tr("a taught detector"),
        "mound forest": tr("a random forest for mounds"),
        "land forest": tr("a random forest for a land mask"),
        "site prediction": tr("a model of archaeological potential"),
        "training checkpoint": tr("an unfinished training"),
    }
    return words.get(kind, kind)


def is_model_of_kind(path: AnyPath, kind: str) -> bool:
    """Whether a file says that it holds such a model."""
    with suppress(Exception):
        return bool(header_of(path)["kind"] == kind)
    return False  # Whoever loads it says what is wrong.


def arrays_under(folder: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays whose names start with a folder, by the rest of their names."""
    return {name.removeprefix(f"{folder}/"): value for name, value in arrays.items() if name.startswith(f"{folder}/")}


def damaged_model(path: AnyPath) -> FieldwalkerError:
    """The error for a file that holds no usable model."""
    return FieldwalkerError(
        tr("{} is damaged or is not a Fieldwalker model. Train the model again.").format(Path(path).name)
    )
