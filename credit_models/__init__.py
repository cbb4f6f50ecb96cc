"""The mathematics of credit scoring, on NumPy arrays and pandas frames.

The estimators and the tools for a notebook are imported from here. Each loads when it is first asked for.
"""

from pkgutil import resolve_name
from typing import Any

from credit_models.kinds import KINDS

_PATHS = {
    path.partition(":")[2]: path
    for path in (
        *KINDS.values(),
        "credit_models.variable:bin_variable",
        "credit_models.errors:DataError",
        "credit_models.kinds:load_model",
        "credit_models.preparation.model:Prepared",
        "credit_models.woe:WoeTransformer",
    )
}
__all__ = sorted(_PATHS)


def __getattr__(name: str) -> Any:
    if name not in _PATHS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_PATHS[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *_PATHS})
