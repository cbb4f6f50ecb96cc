"""Test AUC and calibration with default options, beside optbinning, EBM and a tuned XGBoost.

Run `python -m benchmarks.quality [scorecard] [pairs] [small] [xgboost] [kinds]` with SCOREHOUSE_DATA set.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.peers import Split, ebm_pds, optbinning_pds, tuned_xgboost_pds
from credit_models.comparison.noise import margin
from credit_models.kinds import KINDS, model_class
from scorehouse.jobs.cli.terminal import show_table
from scorehouse.jobs.onboarding import roles
from scorehouse.jobs.onboarding.survey import suspected_special_codes

SEEDS = range(5)
HOLDOUT_SHARE = 0.2
PAIRS, EBM_BAGS = 10, 4
# The file, its target and the bad value.
DATA_SETS = {
    "Give Me Some Credit": ("gmsc/cs-training.csv.gz", "SeriousDlqin2yrs", 1),
    "Taiwan": ("taiwan/UCI_Credit_Card.csv.gz", "default.payment.next.month", 1),
    "HELOC": ("heloc/heloc_dataset_v1.csv", "RiskPerformance", "Bad"),
    "German": ("german/german_header_cr_line_ends.csv", "Class label", 2),
}

# What is known when a LendingClub loan is applied for, less the lender's own grade and rate.
APPLICATION = (
    *(
        "loan_amnt",
        "term",
        "emp_length",
        "home_ownership",
        "annual_inc",
        "verification_status",
        "purpose",
        "dti",
    ),
    *(
        "delinq_2yrs",
        "inq_last_6mths",
        "mths_since_last_delinq",
        "mths_since_last_record",
        "open_acc",
        "pub_rec",
    ),
    *("revol_bal", "revol_util", "total_acc", "pub_rec_bankruptcies"),
)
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


def our_pds(kind: str, split: Split, **options: Any) -> tuple[np.ndarray, float]:
    """The test rows' PDs, and the processor seconds that the fit took over all threads."""
    model, started = model_class(kind)(special_codes=split.special_codes, **options), time.process_time()
    model.fit(split.train, split.train_bad)
    seconds = time.process_time() - started
    return model.predict_proba(split.test)[:, 1], seconds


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
        rows.append({"data": name, **figures.mean(), **lead})
    return pd.DataFrame(rows)


def without_each_step(folder: Path) -> pd.DataFrame:
    """The scorecard's mean test AUC with one default changed."""
    variants: dict[str, dict[str, Any]] = {
        "defaults": {},
        "whole_points: false": {"whole_points": False},
        "calibrate: false": {"calibrate": False},
        "regression: classic": {"regression": "classic"},
    }
    rows = [
        {"data": name}
        | {
            title: roc_auc_score(split.test_bad, our_pds("scorecard", split, **own)[0])
            for title, own in variants.items()
        }
        for name in DATA_SETS
        for split in splits(folder, name)
    ]
    return pd.DataFrame(rows).groupby("data", sort=False).mean().reset_index()


def against_ebm(folder: Path, ebm: Callable[[Split, int], tuple[np.ndarray, float]]) -> pd.DataFrame:
    """Means over the seeds, on the sets that are large enough for pairs."""
    rows = []
    for name in list(DATA_SETS)[:3]:
        for split in splits(folder, name):
            (ours, seconds), (theirs, their_seconds) = (
                our_pds("scorecard", split, pairs=PAIRS),
                ebm(split, EBM_BAGS),
            )
            auc, their_auc = (roc_auc_score(split.test_bad, each) for each in (ours, theirs))
            figures = {"ours": auc, "EBM": their_auc, "lead": auc - their_auc}
            rows.append({"data": name, **figures, "our seconds": seconds, "EBM's seconds": their_seconds})
    return pd.DataFrame(rows).groupby("data", sort=False).mean().reset_index()


def small_histories(folder: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    german = next(splits(folder, "German"))
    file, target, bad_value = DATA_SETS["German"]
    frame = pd.read_csv(folder / file)
    yield (
        "German",
        frame[list(german.train)].astype(german.train.dtypes),
        (frame[target] == bad_value).to_numpy(),
    )
    frame = pd.read_csv(folder / "uci-approval/australian.dat", sep=r"\s+", header=None).add_prefix("A")
    refused = (frame.pop("A14") == 0).to_numpy()
    yield "Australian", frame.astype({f"A{at}": "category" for at in (0, 3, 4, 5, 7, 8, 10, 11)}), refused
    frame = pd.read_csv(folder / "lendingclub/loans_2007_2011.csv.gz", usecols=[*APPLICATION, "loan_status"])
    bad = frame.pop("loan_status").str.endswith("Charged Off").to_numpy()
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(object), "category"))
    yield "LendingClub, every tenth", frame[::10], bad[::10]
    yield "LendingClub", frame, bad


def cross_validated(folder: Path, peers: dict[str, Predictor]) -> pd.DataFrame:
    """Mean AUC over five folds, drawn more often the fewer the rows. `margin` is the 95% one of our lead."""
    models: dict[str, Predictor] = {
        "ours": lambda split: our_pds("scorecard", split)[0],
        "classic": lambda split: our_pds("scorecard", split, regression="classic")[0],
        **peers,
    }
    rows = []
    for name, frame, bad in small_histories(folder):
        repeats = 10 if len(bad) <= 1000 else 3 if len(bad) < 10_000 else 1
        by_fold = []
        for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(
            frame, bad
        ):
            split = Split(frame.iloc[train], bad[train], frame.iloc[test], bad[test], {})
            by_fold.append(
                {model: roc_auc_score(split.test_bad, predict(split)) for model, predict in models.items()}
            )
        aucs = pd.DataFrame(by_fold)
        leads = (aucs["ours"] - aucs[aucs[list(peers)].mean().idxmax()]).to_numpy()
        rows.append(
            {"data": name, "rows": len(bad), **aucs.mean(), "lead": leads.mean(), "margin": margin(leads, 5)}
        )
    return pd.DataFrame(rows)


def calibration(bad: np.ndarray, pds: np.ndarray) -> dict[str, float]:
    """Mean PD over the bad rate, in all rows and in the tenth with the highest PDs."""
    riskiest = np.argsort(-pds, kind="stable")[: len(pds) // 10]
    return {
        "PD ratio": pds.mean() / bad.mean(),
        "riskiest tenth": pds[riskiest].mean() / bad[riskiest].mean(),
    }


def every_kind(folder: Path) -> pd.DataFrame:
    """Means over the seeds."""
    rows = []
    for split in splits(folder, "Give Me Some Credit"):
        for kind in KINDS:
            pds, seconds = our_pds(kind, split)
            auc = roc_auc_score(split.test_bad, pds)
            rows.append(
                {"kind": kind, "AUC": auc, **calibration(split.test_bad, pds), "CPU seconds": seconds}
            )
    return pd.DataFrame(rows).groupby("kind", sort=False).mean().reset_index()


def main() -> None:
    parts = ("scorecard", "pairs", "small", "xgboost", "kinds")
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
    peers: dict[str, Predictor] = {
        "optbinning": lambda split: cached(optbinning_pds)(split, tuned=False),
        "tuned": lambda split: cached(optbinning_pds)(split, tuned=True),
    }
    if "scorecard" in chosen:
        show_table(against_peers(folder, "scorecard", peers), "Test AUC of the scorecard")
        show_table(without_each_step(folder), "The same with one option changed")
    if "pairs" in chosen:
        show_table(against_ebm(folder, cached(ebm_pds)), f"Test AUC with up to {PAIRS} pairs")
    if "small" in chosen:
        show_table(cross_validated(folder, peers), "Cross-validated AUC of the scorecard")
    if "xgboost" in chosen:
        table = against_peers(folder, "xgboost", {"tuned": cached(tuned_xgboost_pds)})
        show_table(table, "Test AUC of xgboost")
    if "kinds" in chosen:
        show_table(every_kind(folder), "Every kind on Give Me Some Credit")


if __name__ == "__main__":
    main()
