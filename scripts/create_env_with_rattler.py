"""Build .conda/ from environment.yml on a machine without conda, mamba or micromamba."""

import asyncio
import subprocess
from pathlib import Path

import rattler
import yaml


async def main() -> None:
    """Solve and install the conda packages, then add those from pip."""
    *packages, from_pip = yaml.safe_load(Path("environment.yml").read_text())["dependencies"]
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, Path(".conda").absolute(), show_progress=False)
    subprocess.run([".conda/bin/python", "-m", "pip", "install", "--quiet", *from_pip["pip"]], check=True)


if __name__ == "__main__":
    asyncio.run(main())
