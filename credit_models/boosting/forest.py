"""A trained booster, scored by the kernels where they serve and by XGBoost itself where they do not."""

import json
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from credit_models.boosting.changes import changes_of
from credit_models.boosting.kernels import run_trees
from credit_models.boosting.layout import BeyondLimits, Layout, lay_out, trees_of
from credit_models.boosting.shap_tables import ShapTables, tabulate

if TYPE_CHECKING:
    import xgboost


class Forest:
    """`booster` is a model in XGBoost's JSON format. A matrix has a row per account, NaN for missing."""

    def __init__(self, booster: dict[str, Any]) -> None:
        self.booster = booster
        self.width = int(booster["learner"]["learner_model_param"]["num_feature"])
        self._changes: dict[tuple[bytes, bytes], Layout] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Forest, (self.booster,)

    @cached_property
    def layout(self) -> Layout | None:
        """None for a model beyond the kernels' limits."""
        try:
            return lay_out(self.booster)
        except BeyondLimits:
            return None

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by outputs."""
        if self.layout is None:
            margins = self._native.predict(self._native_matrix(matrix), output_margin=True, strict_shape=True)
            return margins.reshape(len(matrix), self._outputs)
        return run_trees(self._by_column(matrix), self.layout, None)[0].T

    def explained_margins(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The margins, and exact TreeSHAP values as rows by outputs by columns."""
        if self.layout is None:
            terms = self._native.predict(self._native_matrix(matrix), pred_contribs=True, strict_shape=True)
            return self.margins(matrix), terms.reshape(len(matrix), self._outputs, self.width + 1)[:, :, :-1]
        margins, terms = run_trees(self._by_column(matrix), self.layout, self._tables)
        return margins.T, terms.reshape(self._outputs, self.width, len(matrix)).transpose(2, 0, 1)

    def varying_margins(self, matrix: np.ndarray, columns: np.ndarray, settings: np.ndarray) -> np.ndarray:
        """Settings by rows: the margin with `columns` set so, less some amount for each row."""
        if self.layout is None:
            tried, margins = np.array(matrix, order="F"), np.empty((len(settings), len(matrix)))
            for margin, setting in zip(margins, settings, strict=True):
                tried[:, columns] = setting
                margin[:] = self.margins(tried)[:, 0]
            return margins
        key = columns.tobytes(), settings.tobytes()
        if key not in self._changes:
            self._changes[key] = lay_out(changes_of(self.booster, columns, settings))
        return run_trees(self._by_column(matrix), self._changes[key], None)[0].cumsum(
            axis=0, dtype=np.float64
        )

    def gains(self) -> np.ndarray:
        """For each column, the fall in training loss at its splits."""
        gains = np.zeros(self.width)
        for tree in trees_of(self.booster):
            splits = np.array(tree["left_children"]) >= 0
            np.add.at(gains, np.array(tree["split_indices"])[splits], np.array(tree["loss_changes"])[splits])
        return gains

    @property
    def _outputs(self) -> int:
        return max(1, int(self.booster["learner"]["learner_model_param"]["num_class"]))

    @cached_property
    def _tables(self) -> ShapTables:
        assert self.layout is not None
        return tabulate(self.booster, self.layout)

    def _by_column(self, matrix: np.ndarray) -> np.ndarray:
        # The kernels check no bounds.
        if matrix.shape[1] != self.width:
            raise ValueError(f"The trees read {self.width} columns, but the matrix has {matrix.shape[1]}.")
        return np.ascontiguousarray(matrix.T, dtype=np.float32)

    @cached_property
    def _native(self) -> "xgboost.Booster":
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(self.booster).encode()))

    def _native_matrix(self, matrix: np.ndarray) -> "xgboost.DMatrix":
        import xgboost

        # A DMatrix refuses infinities, and the largest finite values take the same turns.
        largest = np.finfo(np.float32).max
        return xgboost.DMatrix(self._by_column(matrix).T.clip(-largest, largest), nthread=1)
