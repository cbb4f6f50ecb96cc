"""Test AUC and calibration with default options, beside optbinning and a tuned XGBoost. Needs no Spark.

Run `python -m benchmarks.quality [scorecard] [xgboost] [kinds]` with SCOREHOUSE_DATA set.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from credit_models.kinds import KINDS, model_class
from scorehouse.jobs.cli.terminal import show_table
from scorehouse.jobs.onboarding import roles
from scorehouse.jobs.onboarding.survey import suspected_special_codes

SEEDS = range(5)
HOLDOUT_SHARE = 0.2
AUC_MARGIN = 0.002
# The file, its target and the bad value.
DATA_SETS = {
    "Give Me Some Credit": ("gmsc/cs-training.csv.gz", "SeriousDlqin2yrs", 1),
    "Taiwan": ("taiwan/UCI_Credit_Card.csv.gz", "default.payment.next.month", 1),
    "HELOC": ("heloc/heloc_dataset_v1.csv", "RiskPerformance", "Bad"),
    "German": ("german/german_header_cr_line_ends.csv", "Class label", 2),
}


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


Predictor = Callable[[Split], np.ndarray]


def splits(folder: Path, name: str) -> Iterator[Split]:
    """The same test rows each time, with the columns and codes that `scorehouse init` proposes."""
    file, target, bad_value = DATA_SETS[name]
    frame = pd.read_csv(folder / file)
    bad = (frame.pop(target) == bad_value).to_numpy()
    tests = (roles.looks_like_key, roles.looks_protected, roles.looks_like_outcome)
    frame = frame[[column for column in frame if not any(test(column) for test in tests)]]
    numeric = frame.select_dtypes("number")
    frame = frame.astype({column: float if column in numeric else "category" for column in frame})
    codes = {
        column: found for column in numeric if (found := suspected_special_codes(frame[column].to_numpy()))
    }
    test = np.arange(len(frame)) % 10 < 3
    for seed in SEEDS:
        train = ~test & (np.random.default_rng(seed).random(len(frame)) >= HOLDOUT_SHARE)
        yield Split(frame[train], bad[train], frame[test], bad[test], codes)


def our_pds(kind: str, split: Split) -> tuple[np.ndarray, float]:
    """The test rows' PDs, and the processor seconds that the fit took over all threads."""
    model, started = model_class(kind)(special_codes=split.special_codes), time.process_time()
    model.fit(split.train, split.train_bad)
    seconds = time.process_time() - started
    return model.predict_proba(split.test)[:, 1], seconds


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


def against_peers(folder: Path, kind: str, peers: dict[str, Predictor]) -> pd.DataFrame:
    """Means over the seeds. `lead` is our AUC less that of the best peer, with its range over the seeds."""
    rows = []
    for name in DATA_SETS:
        by_seed = []
        for split in splits(folder, name):
            pds = {"ours": our_pds(kind, split)[0]} | {
                peer: predict(split) for peer, predict in peers.items()
            }
            aucs = {model: roc_auc_score(split.test_bad, each) for model, each in pds.items()}
            by_seed.append(aucs | {"mean PD": pds["ours"].mean(), "bad rate": split.test_bad.mean()})
        figures = pd.DataFrame(by_seed)
        leads = figures["ours"] - figures[figures[list(peers)].mean().idxmax()]
        lead = {"lead": leads.mean(), "least": leads.min(), "most": leads.max()}
        rows.append({"data": name, **figures.mean(), **lead, "within margin": leads.mean() >= -AUC_MARGIN})
    return pd.DataFrame(rows)


def calibration(bad: np.ndarray, pds: np.ndarray) -> dict[str, float]:
    """Mean PD over the bad rate, in all rows and in the tenth with the highest PDs."""
    riskiest = np.argsort(-pds, kind="stable")[: len(pds) // 10]
    return {
        "PD ratio": pds.mean() / bad.mean(),
        "riskiest tenth": pds[riskiest].mean() / bad[riskiest].mean(),
    }


def every_kind(folder: Path) -> pd.DataFrame:
    """Means over the seeds, and whether every single seed met all three bars."""
    rows = []
    for split in splits(folder, "Give Me Some Credit"):
        for kind in KINDS:
            pds, seconds = our_pds(kind, split)
            auc = roc_auc_score(split.test_bad, pds)
            rows.append(
                {"kind": kind, "AUC": auc, **calibration(split.test_bad, pds), "CPU seconds": seconds}
            )
    figures = pd.DataFrame(rows).set_index("kind")
    met = (figures["AUC"] >= 0.8) & figures["PD ratio"].between(0.9, 1.1)
    met &= figures["riskiest tenth"].between(0.85, 1.15)
    means = figures.groupby("kind", sort=False).mean()
    return means.assign(**{"bars met": met.groupby("kind").all()}).reset_index()


def main() -> None:
    parts = ("scorecard", "xgboost", "kinds")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--cache", help="a folder in which to keep the peers' predictions between runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}.")
    if not os.environ.get("SCOREHOUSE_DATA"):
        parser.error("set SCOREHOUSE_DATA to the folder of public data sets that docs/studies.md describes.")
    folder, chosen = Path(os.environ["SCOREHOUSE_DATA"]), arguments.parts or parts
    cached = Memory(arguments.cache, verbose=0).cache
    if "scorecard" in chosen:
        peers: dict[str, Predictor] = {
            "optbinning": lambda split: cached(optbinning_pds)(split, tuned=False),
            "tuned": lambda split: cached(optbinning_pds)(split, tuned=True),
        }
        show_table(against_peers(folder, "scorecard", peers), "Test AUC of the scorecard")
    if "xgboost" in chosen:
        table = against_peers(folder, "xgboost", {"tuned": cached(tuned_xgboost_pds)})
        show_table(table, "Test AUC of xgboost")
    if "kinds" in chosen:
        show_table(every_kind(folder), "Every kind on Give Me Some Credit")


if __name__ == "__main__":
    main()
