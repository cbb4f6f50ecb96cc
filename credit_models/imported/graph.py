"""An ONNX model, run by ONNX Runtime."""

import base64
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from credit_models.boosting.columns import weighted_median
from credit_models.errors import DataError
from credit_models.features import UNSEEN, is_among
from credit_models.imported.wired import Wire, WiredModel
from credit_models.scoring.policy import PD_FLOOR
from credit_models.training_set import TrainingSet

_TRIAL_ROWS = 64


def onnx_library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise DataError(
            f"An ONNX model needs {name}, wherever it is scored. Install it with `pip install 'scorehouse[onnx]'`."
        ) from None


def open_session(content: bytes) -> Any:
    """On one thread, since engines run a task on each core, and threads would add up in another order."""
    runtime = onnx_library("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = 1, 1, 4
    return runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True)
class Port:
    """An input of the graph, which takes the next `width` wires. A `flat` one has no second axis."""

    name: str
    dtype: str
    width: int
    flat: bool = False

    @property
    def is_whole(self) -> bool:
        return np.dtype(self.dtype).kind in "bi"


class OnnxModel(WiredModel):
    """The graph has one output, of probabilities. `bad_column` is that of default, or -1 if it gives only the goods'.

    A feature's contribution is the log-odds that a row would shed with the `typical_` value in place of its own,
    less the mean of that over the history. That is exact for a model that adds up its features' log-odds.

    `unscorable_` has, by feature, the missing or unseen values for which the graph gives no PD. They are read
    as the typical value, and so is a number that it refuses in one of the `coded_` features, which it takes for
    categories. `ranges_` are those of the history, to which a row is cut back if it overflows the graph.
    """

    @classmethod
    def of(cls, content: bytes, ports: list[Port], wires: list[Wire], bad_column: int) -> Self:
        model = cls()
        model.content_, model.ports_, model.wires_, model.bad_column_ = content, ports, wires, bad_column
        return model

    def study(self, data: TrainingSet) -> None:
        """Find each feature's typical value and range, and what the graph cannot score. This comes before `fit`."""
        typical, ranges, self.unscorable_ = list[Any](), [], list[list[float | None]]()
        for feature, column in zip(data.features, data.values.T, strict=True):
            held = feature.is_ordinary(column)
            if feature.categorical:
                typical.append(np.bincount(column[held].astype(np.intp), data.weights[held], 1).argmax())
            else:
                typical.append(weighted_median(column[held], data.weights[held]))
            known = np.append(column[~np.isnan(column)], typical[-1])
            ranges.append(
                (UNSEEN, len(feature.categories)) if feature.categorical else (known.min(), known.max())
            )
        self.typical_, self.ranges_ = np.array(typical, np.float64), np.array(ranges, np.float64).T
        self.outputs(self.typical_[None, :])
        self.coded_ = [
            position
            for position, feature in enumerate(data.features)
            if not feature.categorical
            and not any(self._takes(position, self.ranges_[1, position] + step) for step in (1.5, 101.5))
        ]
        for position, feature in enumerate(data.features):
            tried = [None, *([UNSEEN, *range(len(feature.categories))] if feature.categorical else [])]
            self.unscorable_.append([each for each in tried if not self._takes(position, each)])

    def _takes(self, position: int, value: float | None) -> bool:
        row = self.typical_[None, :].copy()
        row[0, position] = np.nan if value is None else value
        try:
            return bool(np.isfinite(self.outputs(row)).all())
        except DataError:
            return False

    @cached_property
    def _session(self) -> Any:
        return open_session(self.content_)

    def outputs(self, values: np.ndarray) -> np.ndarray:
        """Rows by the graph's columns of probabilities."""
        feed, wires, session = {}, iter(self.wires_), self._session
        for port in self.ports_:
            texts = port.dtype == "object"
            block = np.column_stack(
                [next(wires).read(values, object if texts else float) for _ in range(port.width)]
            )
            if port.is_whole:
                if np.isnan(block).any():
                    raise DataError(f"The ONNX model's input {port.name!r} cannot hold a missing value.")
                # A cast would cut 2.999 down to 2, and wrap a huge number round.
                limit = 1 if port.dtype == "bool" else np.iinfo(port.dtype).max // 2
                block = np.rint(block).clip(0 if port.dtype == "bool" else -limit, limit)
            feed[port.name] = (block[:, 0] if port.flat else block).astype(port.dtype, copy=False)
        try:
            (output,) = session.run(None, feed)
        except Exception as error:
            raise DataError(f"The ONNX model cannot score these rows: {error}") from error
        return np.asarray(output, np.float64).reshape(len(values), -1)

    def _pds(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.empty(0)
        outputs = self.outputs(values)
        if (failed := ~np.isfinite(outputs).all(axis=1)).any():
            outputs[failed] = self.outputs(values[failed].clip(*self.ranges_))
            if not np.isfinite(outputs).all():
                raise DataError(f"The ONNX model gives no probability for {failed.sum():,} of these rows.")
        return (1 - outputs[:, 0] if self.bad_column_ < 0 else outputs[:, self.bad_column_]).clip(0, 1)

    def scorable(self, values: np.ndarray) -> np.ndarray:
        values = np.array(values, order="F")
        for column, unscorable, typical in zip(values.T, self.thin_values(), self.typical_, strict=True):
            column[is_among(column, unscorable)] = typical
        for at in self.coded_:
            refused = [each for each in np.unique(values[:, at]) if not self._takes(at, each)]
            values[np.isin(values[:, at], refused), at] = self.typical_[at]
        return values

    def thin_values(self) -> list[np.ndarray]:
        return [np.array(each, np.float64) for each in self.unscorable_]

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        bad = self._pds(self.scorable(values))
        return np.column_stack([1 - bad, bad])

    def assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, contributions = self.scorable(values), np.zeros(values.shape, order="F")
        bad = self._pds(values)
        own = _log_odds(bad)
        for position, typical in enumerate(self.typical_):
            rows = np.flatnonzero(values[:, position] != typical)
            tried = values[rows]
            tried[:, position] = typical
            contributions[rows, position] = own[rows] - _log_odds(self._pds(tried))
        return np.column_stack([1 - bad, bad]), contributions - self.mean_contributions_

    def depends_on_batch(self, values: np.ndarray) -> bool:
        some = self.scorable(values[:_TRIAL_ROWS])
        alone = np.concatenate([self._pds(row[None, :]) for row in some])
        return not np.allclose(alone, self._pds(some), rtol=1e-4, atol=1e-6)

    def describe(self) -> dict[str, pd.DataFrame]:
        def fate(unscorable: list[float | None], value: float | None) -> str:
            return "read as the typical value" if value in unscorable else "left to the model"

        rows = [
            (
                feature.name,
                feature.categories[int(typical)] if feature.categorical else f"{typical:g}",
                fate(unscorable, None),
                fate(unscorable, UNSEEN) if feature.categorical else "",
            )
            for feature, typical, unscorable in zip(
                self.features_, self.typical_, self.unscorable_, strict=True
            )
        ]
        columns = ["feature", "typical_value", "missing_value", "unknown_category"]
        return {"Inputs": pd.DataFrame(rows, columns=columns)}

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "graph.json": {"onnx": base64.b64encode(self.content_).decode()},
            "ports": list(map(asdict, self.ports_)),
            "bad_column": self.bad_column_,
            "typical": self.typical_.tolist(),
            "ranges": self.ranges_.tolist(),
            "unscorable": self.unscorable_,
            "coded": self.coded_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.content_: bytes = base64.b64decode(state["graph.json"]["onnx"])
        self.ports_: list[Port] = [Port(**each) for each in state["ports"]]
        self.bad_column_: int = state["bad_column"]
        self.typical_, self.ranges_ = np.array(state["typical"]), np.array(state["ranges"])
        self.unscorable_, self.coded_ = state["unscorable"], state["coded"]


def _log_odds(pds: np.ndarray) -> np.ndarray:
    return logit(pds.clip(PD_FLOOR, 1 - PD_FLOOR))
