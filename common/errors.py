"""The one error type for mistakes that a user can mend."""


class FieldwalkerError(Exception):
    """Its message says what is wrong and what to do, and is shown as it is."""
