"""The dialogs take their ranges and choices from the core's signatures, through resources/signatures.json."""

import math

import pytest
from qgis.core import QgsApplication, QgsProcessingException

from fieldwalker.algorithms.framework.signatures import SIGNATURES
from fieldwalker.algorithms.provider import ALGORITHMS
from fieldwalker.scripts.make_signatures import signatures

from harness import run

pytestmark = pytest.mark.usefixtures("project")
every_algorithm = pytest.mark.parametrize("declaration", ALGORITHMS)


def fields_of(declaration, kind):
    """The dialog's definitions of one type, each with what the signature says of its argument."""
    declared = declaration()
    algorithm = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{declared.name()}")
    definitions = [algorithm.parameterDefinition(parameter.name) for parameter in declared.parameters()]
    arguments = [declared.signature()[parameter.argument] for parameter in declared.parameters()]
    return [pair for pair in zip(definitions, arguments, strict=True) if pair[0].type() == kind]


def test_the_signatures_are_up_to_date():
    assert SIGNATURES.read_text("utf-8") == signatures(), "run make docs"


@every_algorithm
def test_every_number_has_a_finite_range(declaration):
    numbers = fields_of(declaration, "number")
    assert [definition.name() for definition, argument in numbers if not argument.limits] == []
    for definition, argument in numbers:
        low, high = argument.limits
        assert -math.inf < low < high < math.inf, definition.name()
        assert (definition.minimum(), definition.maximum()) == (low, high), definition.name()
        assert argument.default is None or low <= argument.default <= high, definition.name()


@every_algorithm
def test_every_list_offers_the_choices_of_the_signature(declaration):
    for definition, argument in fields_of(declaration, "enum"):
        assert definition.options() == list(argument.choices) != [], definition.name()


def test_a_number_out_of_range_is_refused_with_the_range():
    ranges = [
        (declaration().name(), definition.name(), argument.limits)
        for declaration in ALGORITHMS
        for definition, argument in fields_of(declaration, "number")
        if argument.limits
    ]
    assert ("detectfeatures", "THRESHOLD", [0, 1]) in ranges
    for algorithm, name, (low, high) in ranges:
        for value in (low - 1, high + 1):
            with pytest.raises(QgsProcessingException) as refusal:
                run(algorithm, **{name: value})
            assert f"{name} is {value:g}. Give a value from {low:g} to {high:g}." in str(refusal.value), algorithm
