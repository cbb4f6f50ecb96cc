"""The other libraries that `benchmarks.quality` measures against."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    train_bad: np.ndarray
    test: pd.DataFrame
    test_bad: np.ndarray
    special_codes: dict[str, list[float]]

    @property
    def categorical(self) -> list[str]:
        return list(self.train.select_dtypes("category"))


def optbinning_pds(split: Split, *, tuned: bool) -> np.ndarray:
    """Tuned, it has 1% pre-bins, and gives missing values and each special code their own WOE."""
    from optbinning import BinningProcess, Scorecard

    names = list(split.train)
    codes = {
        name: {"special_codes": {str(code): [code] for code in own}}
        for name, own in split.special_codes.items()
    }
    binning = BinningProcess(
        names,
        categorical_variables=split.categorical,
        binning_fit_params=codes,
        **({"min_prebin_size": 0.01} if tuned else {}),
    )
    metrics = {"metric_missing": "empirical", "metric_special": "empirical"} if tuned else {}
    as_text = dict.fromkeys(split.categorical, object)
    scorecard = Scorecard(binning, LogisticRegression(max_iter=1000))
    scorecard.fit(split.train.astype(as_text), split.train_bad.astype(int), **metrics)
    return scorecard.predict_proba(split.test.astype(as_text))[:, 1]


def tuned_xgboost_pds(split: Split) -> np.ndarray:
    from xgboost import XGBClassifier

    model = XGBClassifier(
        n_estimators=300,
        max_depth=4,
        learning_rate=0.03,
        subsample=0.8,
        colsample_bytree=0.8,
        enable_categorical=True,
        n_jobs=1,
    )
    return model.fit(split.train, split.train_bad).predict_proba(split.test)[:, 1]


def ebm_pds(split: Split, bags: int) -> tuple[np.ndarray, float]:
    """With its default pairs, and the processor seconds that the fit took."""
    from interpret.glassbox import ExplainableBoostingClassifier

    model, started = ExplainableBoostingClassifier(outer_bags=bags, n_jobs=1), time.process_time()
    model.fit(split.train, split.train_bad)
    seconds = time.process_time() - started
    return model.predict_proba(split.test)[:, 1], seconds
