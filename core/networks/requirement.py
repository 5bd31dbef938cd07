"""PyTorch is an optional extra."""

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.packages import missing_packages


def require_pytorch(job: str) -> None:
    """Refuse, with the remedy, unless the packages of the extra `train` are there."""
    if missing := missing_packages("train"):
        raise FieldwalkerError(
            tr(
                "{} needs PyTorch, and the engine lacks {}. Run 'Set up Fieldwalker' with PYTORCH, or "
                "install the extra 'train' into your own Python."
            ).format(job, ", ".join(missing))
        )
