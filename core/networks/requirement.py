"""PyTorch is an optional extra."""

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.packages import missing_packages


def require_pytorch() -> None:
    """Refuse, with the remedy, unless the packages of the extra `train` are there."""
    if missing := missing_packages("train"):
        raise FieldwalkerError(
            tr(
                "This work needs PyTorch, and these packages are missing: {}. Run 'Set up Fieldwalker' and tick 'Also "
                "install PyTorch', or install the extra 'train' into your own Python."
            ).format(", ".join(missing))
        )
