"""What this computer needs: which Python, which build of PyTorch, and how large a download."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Collection
from typing import NamedTuple

from qgis.core import QgsProcessingFeedback

from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.packages import version_numbers
from .commands import run_command

FETCHED_VERSION = "3.12"


class Size(NamedTuple):
    """Megabytes, rounded up."""

    download: int
    on_disk: int


CORE_SIZE, TORCH_SIZE, CUDA_SIZE = Size(300, 1100), Size(200, 1000), Size(3000, 6000)

# PyTorch's builds, best first: the name, the oldest NVIDIA driver, and the lowest and highest compute capability.
_CUDA_BUILDS = (("cu130", (580,), (7, 5), (12, 9)), ("cu126", (528,), (5, 0), (9, 0)))


def fetched_python() -> str:
    """The Python to ask uv for. Left to itself it would follow QGIS, which may be an Intel app on Apple silicon."""
    if sys.platform == "darwin":
        return f"cpython-{FETCHED_VERSION}-macos-{'aarch64' if _is_apple_silicon() else 'x86_64'}-none"
    # Some packages have no wheels for Windows on Arm, which runs Intel's programs too.
    return f"cpython-{FETCHED_VERSION}-windows-x86_64-none" if sys.platform == "win32" else FETCHED_VERSION


def refuse_if_unsupported(extras: Collection[str]) -> None:
    """Refuse a Mac for which there are no wheels, before anything is downloaded."""
    if sys.platform != "darwin":
        return
    is_apple_silicon = _is_apple_silicon()
    # An old Python would be told 10.16 by every later macOS.
    version, oldest = _answer_of("/usr/bin/sw_vers", "-productVersion"), 14 if is_apple_silicon else 13
    if version and version_numbers(version) < (oldest,):
        raise FieldwalkerError(
            tr("Fieldwalker's packages need macOS {} or later, and this is {}. Upgrade macOS.").format(oldest, version)
        )
    if "train" in extras and not is_apple_silicon:
        raise FieldwalkerError(
            tr(
                "PyTorch is no longer made for Macs with an Intel processor. Set up without it, and train on "
                "another computer."
            )
        )


def torch_build() -> str | None:
    """The build of PyTorch to ask uv for, or None if the usual wheel is the right one.

    uv's own choice looks at the driver alone. It gives old cards a build without code for them, and Intel's
    graphics a large build that is never used.
    """
    if sys.platform == "darwin":
        return None
    cards = _answer_of("nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader")
    driver, _, capability = cards.partition("\n")[0].partition(",")
    for name, oldest_driver, lowest, highest in _CUDA_BUILDS:
        if version_numbers(driver) >= oldest_driver and lowest <= version_numbers(capability) <= highest:
            return name
    # The usual wheel is for the CPU on Windows, and for CUDA on Linux.
    return None if sys.platform == "win32" else "cpu"


def size_of(extras: Collection[str]) -> Size:
    """What a set-up with these extras takes on this computer."""
    if "train" not in extras:
        return CORE_SIZE
    torch = TORCH_SIZE if torch_build() in (None, "cpu") else CUDA_SIZE
    return Size(CORE_SIZE.download + torch.download, CORE_SIZE.on_disk + torch.on_disk)


def size_in_words(size: Size) -> str:
    """A sentence for the user."""
    return tr("Set-up downloads about {} MB, and needs {} MB on the disk.").format(*size)


def _is_apple_silicon() -> bool:
    return platform.machine() == "arm64" or _answer_of("/usr/sbin/sysctl", "-n", "sysctl.proc_translated") == "1"


def _answer_of(*command: str) -> str:
    """What one of the system's programs prints. That is nothing if it is absent or fails."""
    try:
        return run_command(command, os.environ, QgsProcessingFeedback(), is_logged=False)
    except FieldwalkerError:
        return ""
