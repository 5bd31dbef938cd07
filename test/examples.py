"""The Python examples in Markdown pages, run as tests."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
RELEASED = Path(__file__).with_name("released_examples.md")


def examples_in(page, heading=None):
    """The code of each example in a page, or in its section with that heading."""
    text = page.read_text("utf-8")
    if heading:
        text = text.split(f"# {heading}\n")[1].split("\n## ")[0]
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    return examples


def run_examples(page, heading=None):
    """Run them in order in the current folder, and return the names that they define."""
    names = {}
    for code in examples_in(page, heading):
        exec(code, names)
    return names
