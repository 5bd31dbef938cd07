import pytest

from docstrings import check_examples, modules_with_examples


@pytest.mark.parametrize("module", modules_with_examples("*.py", "common/**/*.py", "core/**/*.py"))
def test_the_examples_in_docstrings(module):
    check_examples(module)
