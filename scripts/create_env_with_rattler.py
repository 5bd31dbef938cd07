"""Install packages into a folder, on a machine without conda, mamba or micromamba. The folder is named first."""

import asyncio
import sys
from pathlib import Path

import rattler


async def main(prefix: Path, packages: list[str]) -> None:
    """Solve and install them from conda-forge."""
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
