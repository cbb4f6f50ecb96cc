"""Match a trained model's inputs to the config's columns, and its categories to theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from credit_models.features import UNSEEN, Feature, category_key
from credit_models.imported.wired import Wire
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.importing.outside import Options, column_named, listed, no_such_columns

# How a blank reaches a model as text, and how pandas and scikit-learn name its category. The first that it has serves.
_BLANKS = ("", "nan", "None")
_UNKNOWN = "(unknown to the model)"


@dataclass(frozen=True)
class Input:
    """It `takes` a number, the position of a value among `categories`, or the text itself."""

    name: str
    takes: Literal["number", "code", "text"] = "number"
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Match:
    """An `indicator` is 1 for the one category that it names, as those of `pandas.get_dummies` are."""

    column: str
    takes: Literal["number", "code", "text", "indicator"]
    categories: tuple[str, ...]


def input_names(config: Config, own: Sequence[str], count: int, options: Options) -> Sequence[str]:
    if options.columns and len(options.columns) != count:
        raise UsageError(f"The model has {count} inputs, but --columns names {len(options.columns)}.")
    if not options.columns and len(own) != count:
        raise UsageError(
            f"The model does not name its {count} inputs. List their columns, in the order of training, "
            "with --columns A,B,C."
        )
    given = [column_named(config, name) for name in options.columns]
    for place, name in enumerate(own if len(own) == len(given) else ()):
        if (column := column_named(config, name)) and column != given[place] and column in given:
            raise UsageError(
                f"The model's input {place + 1} is {name!r}, but --columns has that at {given.index(column) + 1}. "
                f"List them in the model's order: {', '.join(own)}."
            )
    return options.columns or own


class Wiring:
    def __init__(self, config: Config, inputs: Sequence[Input]) -> None:
        self.types = {name: column.type for name, column in config.columns.items()}
        found = [self._match(config, each) for each in inputs]
        if absent := [each.name for each, match in zip(inputs, found, strict=True) if match is None]:
            raise no_such_columns(config, absent)
        self.matches = list(filter(None, found))
        plain = [match.column for match in self.matches if match.takes != "indicator"]
        if twice := [name for name in plain if plain.count(name) > 1]:
            raise UsageError(f"Two of the model's inputs match the column {twice[0]!r}.")
        self.known: dict[str, tuple[str, ...]] = {}
        for match in self.matches:
            self._require_type(match)
            named = tuple(each for each in match.categories if each.strip() and each != "nan")
            self.known[match.column] = self.known.get(match.column, ()) + named
        for name, categories in self.known.items():
            keys = list(map(category_key, categories))
            if alike := [each for each, key in zip(categories, keys, strict=True) if keys.count(key) > 1]:
                raise UsageError(
                    f"The model tells {listed(alike)} apart in {name!r}, but Scorehouse reads a category in any "
                    "letter case and spacing as one. Train it on one spelling."
                )
            if self.types[name] != "category":
                self.known[name] = ("false", "true") if self.types[name] == "boolean" else ()

    def _match(self, config: Config, wanted: Input) -> _Match | None:
        if column := column_named(config, wanted.name):
            return _Match(column, wanted.takes, wanted.categories)
        # The longest name that fits, so that `grade_band_A` is no category of `grade`.
        for end in reversed(range(len(wanted.name))) if wanted.takes == "number" else ():
            column = column_named(config, wanted.name[:end]) if wanted.name[end] in "_=" else None
            # `income_2` is more likely a column that the config lacks than an income of 2.
            if column and self.types[column] in ("category", "boolean"):
                return _Match(column, "indicator", (wanted.name[end + 1 :],))
        return None

    def _require_type(self, match: _Match) -> None:
        name, kind = match.column, self.types[match.column]
        if match.takes == "number" and kind == "category":
            raise UsageError(
                f"The model reads {name!r} as a number, and the config has it as a category. Make it `numeric` or "
                "`boolean`; or derive the codes that the model was trained on, and name that column with --columns."
            )
        if kind == "numeric" and (match.takes == "text" or not all(map(_is_number, match.categories))):
            raise UsageError(
                f"The model reads {name!r} as text, such as {listed([*match.categories], 2) or 'a name'}, and "
                "the config has it as a number. Make it a `category`."
            )

    def wires(self, features: Sequence[Feature], history: np.ndarray, notes: list[str]) -> list[Wire]:
        """`history` holds the encoded values of `features`."""
        places = {feature.name: position for position, feature in enumerate(features)}
        for match in self.matches:
            if match.takes == "indicator":
                self._require_met(match, features[places[match.column]], history[:, places[match.column]])
        for name, position in places.items():
            if self.types[name] == "category" and self.known[name]:
                self._compare(features[position], history[:, position], notes)
        return [self._wire(match, places[match.column], features) for match in self.matches]

    def _require_met(self, match: _Match, feature: Feature, column: np.ndarray) -> None:
        """An indicator that is never 1 is likelier a column that the config lacks, or another spelling."""
        (own,) = match.categories
        code = feature.code_of(category_key(own))
        if own not in ("", "nan") and (code == UNSEEN or not (column == code).any()):
            name = f"{match.column}_{own}"
            raise UsageError(
                f"The model reads {name!r}, which the config lacks under `columns`, and no row of the history has "
                f"{own!r} in {match.column!r}. Add it there, with an `expression` such as "
                f"`cast(coalesce({match.column} = '...', false) as int)` if it is an indicator."
            )

    def _compare(self, feature: Feature, column: np.ndarray, notes: list[str]) -> None:
        own, held = self.known[feature.name], column[~np.isnan(column)]
        strange = ~np.isin(held, [feature.code_of(category_key(each)) for each in own])
        if len(held) and strange.all():
            raise DataRefused(
                f"The model knows {feature.name!r} by {listed([*own], 4)}, and the history holds none of those."
            )
        # Indicators often leave one category out.
        if strange.any() and any(
            each.column == feature.name and each.takes != "indicator" for each in self.matches
        ):
            notes.append(
                f"{strange.sum():,} rows of the history have a {feature.name} that the model does not know."
            )

    def _wire(self, match: _Match, position: int, features: Sequence[Feature]) -> Wire:
        feature, own = features[position], match.categories
        if not feature.categorical:
            if match.takes == "number":
                return Wire(position)
            order = sorted(range(len(own)), key=lambda code: float(own[code]))
            return Wire(position, [*order, None, None], [float(own[code]) for code in order])
        if match.takes == "number":
            return Wire(position, [*(float(each == "true") for each in feature.categories), None, None])
        vocabulary = Feature("", True, categories=own, yes_or_no=self.types[feature.name] == "boolean")
        codes = [vocabulary.code_of(category_key(each)) for each in feature.categories]
        blank = next((each for each in _BLANKS if each in own), None)
        table: list[Any]
        if match.takes == "indicator":
            table = [*(float(code == 0) for code in codes), float(blank in ("", "nan")), 0.0]
        elif match.takes == "code":
            table = [None if code == UNSEEN else code for code in codes]
            table += [own.index(blank) if blank in ("", "nan") else None, None]
        else:
            table = [
                own[code] if code >= 0 else each for code, each in zip(codes, feature.categories, strict=True)
            ]
            table += [blank or "", _UNKNOWN]
        return Wire(position, table)


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False
