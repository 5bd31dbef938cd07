"""What runs under Wine, in OSGeo4W's Python: the tests beside this file, then the core's in the engine they set up."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PLUGIN = HERE.parents[1]


def main():
    os.chdir(PLUGIN)
    sys.path[:0] = [str(HERE / "stand_in"), str(PLUGIN.parent)]
    files = [str(HERE / f"test_{name}_on_windows.py") for name in ("set_up", "engine")]
    if status := pytest.main(["--noconftest", "--verbose", "--tb=short", "--exitfirst", "--durations=5", *files]):
        return status
    sys.stdout.flush()

    from fieldwalker.engine.interpreter import find_interpreter

    engine = find_interpreter()
    variables = {
        **engine.environment(),
        "PYTHONPATH": os.pathsep.join([str(PLUGIN.parent), r"C:\testing"]),
        "FIELDWALKER_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    options = ["--quiet", "--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile", "-m", "not training"]
    # Dask waits for the clock of Windows to repeat itself, which Wine's never does.
    options.append("--ignore=test/core/test_cluster.py")
    command = [engine.path, "-X", "utf8", "-m", "pytest", *options, "test/core", *sys.argv[1:]]
    return subprocess.run(command, env=variables).returncode


if __name__ == "__main__":
    sys.exit(main())
