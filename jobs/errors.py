"""Failures that users can act on. Each carries its exit status, and is shown without a traceback."""


class ScorehouseError(Exception):
    exit_status = 1


class UsageError(ScorehouseError):
    """The command or the config is wrong."""

    exit_status = 2


class DataRefused(ScorehouseError):
    """The data is wrong, so trying again will not help."""

    exit_status = 3


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or repr(error)


def no_config(path: object) -> UsageError:
    return UsageError(f"There is no {path}. Write one with `scorehouse init`, or name one with -c.")
