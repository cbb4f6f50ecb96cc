import numpy as np
import pandas as pd
import pytest

from scorehouse.jobs.config.modelling import SampleLimits
from scorehouse.jobs.training.history import load_history
from scorehouse.jobs.training.sampling import collect_sample
from tests.portfolio import ENGINE


def edit_history(portfolio, change):
    path = portfolio.folder / "history.csv"
    loans = change(pd.read_csv(path, dtype={"account_id": str}))
    loans.to_csv(path, index=False)
    return loans


def test_the_same_data_in_2_and_in_7_partitions_gives_the_same_model(untrained):
    loans = pd.read_csv(untrained.folder / "history.csv", dtype={"account_id": str})
    loans["weight"] = np.random.default_rng(0).uniform(0.5, 2, len(loans))
    loans.loc[:900, "years_employed"] = np.nan
    for count, rows in ((2, loans.sample(frac=1, random_state=0)), (7, loans)):
        (untrained.folder / f"in{count}").mkdir()
        for part, positions in enumerate(np.array_split(np.arange(len(rows)), count)):
            rows.iloc[positions].to_parquet(untrained.folder / f"in{count}/{part}.parquet", index=False)
        untrained.configure(
            history={"path": f"in{count}", "date": None, "weight": "weight"}, sample={"rows": 2500}
        )
        untrained.succeed("train")
    first, second = map(untrained.warehouse.models.load, ["v1", "v2"])
    assert first.scorer.to_dict() == second.scorer.to_dict()
    assert first.manifest.data_fingerprint == second.manifest.data_fingerprint


def test_counts_give_the_model_of_repeated_rows_and_other_weights_have_no_scale(untrained):
    loans = pd.read_csv(untrained.folder / "history.csv", dtype={"account_id": str})[:2500]
    loans["n"] = np.random.default_rng(0).integers(1, 4, len(loans))
    loans["share"] = loans.n / loans.n.sum()
    repeated = loans.loc[loans.index.repeat(loans.n)]
    repeated.assign(account_id=np.arange(len(repeated))).to_csv(
        untrained.folder / "repeated.csv", index=False
    )
    loans.to_csv(untrained.folder / "history.csv", index=False)
    untrained.configure(
        holdout={"expression": "enquiries > 3"}, features=["utilisation", "income", "housing"]
    )
    for path, weight, is_count in (
        ("repeated.csv", None, False),
        ("history.csv", "n", True),
        ("history.csv", "n", False),
        ("history.csv", "share", False),
    ):
        untrained.configure(history={"path": path, "weight": weight, "weight_is_count": is_count})
        untrained.succeed("train")
    cards = [untrained.warehouse.models.load(f"v{number}").scorer.model for number in range(1, 5)]
    expanded, counted, weighted, rescaled = cards
    for first, second in ((expanded, counted), (weighted, rescaled)):
        assert [each.to_dict() for each in first.counts_] == [each.to_dict() for each in second.counts_]
        assert first.coef_ == pytest.approx(second.coef_, rel=1e-7)
    assert weighted.counts_[0].rows.sum() == (loans.enquiries <= 3).sum()

    untrained.configure(history={"weight_is_count": True})
    result = untrained.run("train")
    assert (result.status, "says that 'share' counts loans" in result.output) == (3, True), result.output


def test_rows_are_left_out_for_stated_reasons_and_the_latest_are_held_out(untrained):
    loans = edit_history(
        untrained, lambda rows: rows.assign(defaulted=rows.defaulted.mask(rows.index % 50 == 0))
    )
    untrained.configure(history={"filter": "purpose != 'education'", "outcome_window": "6 months"})
    with untrained.warehouse.run("train") as run:
        history = load_history(ENGINE, untrained.config, run)
        sample = collect_sample(history, "train", history.features[:1], SampleLimits(rows=1000))
    issued, kept = pd.to_datetime(loans.issued), loans.purpose != "education"
    judged = kept & loans.defaulted.notna()
    young = issued + pd.DateOffset(months=6) > issued.max()
    assert history.left_out == {
        "outside the filter": (~kept).sum(),
        "no outcome yet": (kept & ~judged).sum(),
        "too young to judge": (judged & young).sum(),
    }
    training = judged & (issued <= pd.Timestamp(history.training_dates[1]))
    assert history.sizes[0].tolist() == loans.defaulted[training].value_counts().sort_index().tolist()
    assert history.sizes[1].sum() / history.sizes.sum() == pytest.approx(0.2, abs=0.005)

    assert 900 < len(sample.data) <= 1000
    assert sample.data.bad.sum() == history.sizes[0, 1]
    assert np.bincount(sample.data.labels, sample.data.weights) == pytest.approx(history.sizes[0])


def test_the_holdouts_outcomes_do_not_touch_the_model(trained):
    before = trained.warehouse.models.load("v1")
    last_trained = str(before.manifest.training_dates[1])

    def spoil(loans):
        later = loans.issued > last_trained
        return loans.assign(defaulted=loans.defaulted ^ later, utilisation=loans.utilisation + 0.0005 * later)

    edit_history(trained, spoil)
    assert "v1 stays champion" in trained.succeed("train")
    after = trained.warehouse.models.load("v2")
    assert after.scorer.to_dict() == before.scorer.to_dict()
    assert after.manifest.metrics["holdout"]["auc"] < 0.3 < 0.7 < before.manifest.metrics["holdout"]["auc"]


@pytest.mark.parametrize(
    ("change", "settings", "status", "message"),
    [
        (lambda rows: rows.assign(defaulted=0), {}, 3, "only one class"),
        (
            lambda rows: rows.assign(defaulted=rows.defaulted + 2 * (rows.age > 70)),
            {},
            3,
            "does not explain: '2'",
        ),
        (lambda rows: rows, {"exclude": []}, 3, "loss_amount: alone it reaches"),
        (lambda rows: rows, {"columns": {"f": {"expression": "sex = 'F'"}}}, 2, "derived from 'sex'"),
    ],
)
def test_an_unfit_history_is_refused_and_nothing_is_registered(untrained, change, settings, status, message):
    edit_history(untrained, change)
    untrained.configure(**settings)
    result = untrained.run("train")
    assert (result.status, message in result.output) == (status, True), result.output
    assert untrained.warehouse.models.versions() == []
