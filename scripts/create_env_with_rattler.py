"""Install the packages named on the command line into .conda/, on a machine without conda, mamba or micromamba."""

import asyncio
import sys
from pathlib import Path

import rattler


async def main(packages: list[str]) -> None:
    """Solve and install them from conda-forge."""
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, Path(".conda").absolute(), show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
