"""The examples in docstrings, run as tests.

Pytest's --doctest-modules would import each file under the name of the checkout's folder, which need not be the
package's, and Numba's cache needs one name for a module.
"""

import doctest
import importlib
from pathlib import Path

import fieldwalker

PACKAGE = Path(fieldwalker.__file__).parent


def modules_with_examples(*patterns):
    """The names of the modules that match some glob patterns and have an example."""
    paths = sorted(path for pattern in patterns for path in PACKAGE.glob(pattern))
    return [
        ".".join(("fieldwalker", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(".__init__")
        for path in paths
        if ">>> " in path.read_text("utf-8")
    ]


def check_examples(module):
    """Run a module's examples. Those that fail are printed."""
    outcome = doctest.testmod(importlib.import_module(module), verbose=False, optionflags=doctest.ELLIPSIS)
    assert outcome.attempted > 0 and outcome.failed == 0
