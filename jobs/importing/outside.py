"""What the reader of each kind of file hands to the import, and how its names find the config's columns."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

import numpy as np

from credit_models.estimator import CreditModel
from credit_models.scoring.policy import Scaling
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.reasons import Reason
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.errors import UsageError


@dataclass(frozen=True)
class Options:
    """`columns` name the model's inputs, in their order. `bad_class` is the label of the class that defaults.

    `trees` says which of them score in a booster that stopped early.
    """

    columns: tuple[str, ...] = ()
    bad_class: str | None = None
    trees: Literal["best", "all"] | None = None


@dataclass(frozen=True)
class Outside:
    """`known` has each column that the model reads, with the categories that it has for it.

    `bind` makes the model, from the training rows and the encoded values of the whole history. It adds to `notes`,
    which say what a validator should know of how the file was read.
    """

    kind: str
    known: dict[str, tuple[str, ...]]
    bind: Callable[[TrainingSet, np.ndarray], CreditModel]
    notes: list[str]
    scaling: Scaling | None = None
    reasons: Mapping[str, Reason] = field(default_factory=dict)


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def column_named(config: Config, name: str) -> str | None:
    """Converters turn spaces, dots and hyphens into underscores, so a name also matches without any of those."""
    for key in (name_key, lambda text: _bare(name_key(text))):
        if len(found := [column for column in config.columns if key(column) == key(name)]) == 1:
            return found[0]
    return None


def no_such_columns(config: Config, names: list[str]) -> UsageError:
    return UsageError(
        f"The model reads {listed(names)}, which the config lacks under `columns`.{nearest(names[0], config.columns)} "
        "Add each there, with an `expression` if it is derived from others or has another name in the data."
    )


def require_same_spelling(name: str, absent: list[str], unmatched: list[str]) -> None:
    """`absent` are the model's categories that the history lacks, and `unmatched` the history's that it lacks."""
    bare = {_bare(each.lower()): each for each in unmatched}
    for each in absent:
        if near := get_close_matches(_bare(each.lower()), bare, 1, 0.9):
            raise UsageError(
                f"The model has {each!r} in {name!r}, and the history {bare[near[0]]!r}. If they are one, spell "
                "them alike. If not, give each its own place in the model."
            )


def listed(names: list[str], most: int = 8) -> str:
    return ", ".join(map(repr, names[:most])) + (
        f" and {len(names) - most} more" if len(names) > most else ""
    )
