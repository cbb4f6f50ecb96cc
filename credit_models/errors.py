"""The error for data that no model can be fitted on."""


class DataError(ValueError):
    """The rows cannot support what was asked. The message names the cause."""
