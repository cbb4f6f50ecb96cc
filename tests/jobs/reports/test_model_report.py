"""The model report, drawn without Spark."""

import re
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from credit_models.kinds import KINDS
from scorehouse.jobs.demo import generator
from scorehouse.jobs.reports.page import _templates
from tests.pages import Reported

HOSTILE = ["<script>alert(1)</script>", "O'Brien", "=1+1", r"$\frac$ and $x^$", '"><img src=x>', "_{{ 7*7 }}"]
QUICK = {"xgboost": {"trees": 20}, "sm_xgboost": {"trees": 20}}


def loans(rows=2000):
    frame = generator.history(rows, seed=0)
    labels = frame["defaulted"] * (1 + (frame["loss_amount"] > frame["loan_amount"] / 2))
    return frame.drop(columns=["defaulted", "loss_amount", "account_id"]), labels.to_numpy()


def narrow(rows=2000):
    frame, labels = loans(rows)
    return frame[["utilisation", "late_payments", "housing"]], labels


@pytest.fixture
def charts():
    with patch.dict(drawn := _templates().globals["draw"]):
        yield drawn


@pytest.fixture
def _no_charts(charts):
    """They take most of a page's time."""
    charts.update(dict.fromkeys(charts, lambda *given, **named: ""))


without_charts = pytest.mark.usefixtures("_no_charts")


@pytest.fixture(scope="module")
def scorecard(tmp_path_factory):
    frame, labels = loans(6000)
    frame["utilisation"] += 0.4 * (frame["issued"] >= "2024-10-01")
    frame["region"] = np.where(frame["utilisation"] > 0.9, "north", "south")
    report = Reported(
        tmp_path_factory.mktemp("report"),
        frame,
        labels.clip(0, 1),
        protected=["sex", "region"],
        exclude=["housing"],
    )
    outcomes = report.version.scorer.outcomes(report.version.scorer.model.encode(frame))
    report.rows = frame.assign(
        bad=labels > 0, pd=outcomes.pd, score=outcomes.score, approved=outcomes.decision == 0
    )
    report.holdout = report.rows[report.held_out]
    return report


def test_the_headline_auc_is_the_holdouts(scorecard):
    auc = roc_auc_score(scorecard.holdout["bad"], scorecard.holdout["pd"])
    stored = scorecard.query("select value from model_metrics where part = 'holdout' and metric = 'auc'")
    assert stored["value"].item() == pytest.approx(auc)
    assert f"AUC {auc:.3f} 95%" in scorecard.page.text


def test_the_score_by_vintage_matches_the_rows(scorecard):
    rows, trained = scorecard.rows, scorecard.rows["score"][~scorecard.held_out]
    cuts = scorecard.version.manifest.score_baseline.cuts
    periods = scorecard.query("from model_score_vintages")
    assert periods["accounts"].sum() == len(rows)
    quarters = pd.PeriodIndex(pd.to_datetime(rows["issued"]), freq="Q").strftime("%Y Q%q")
    for period in periods.itertuples():
        own = rows[quarters == period.vintage]
        now, then = (np.bincount(np.searchsorted(cuts, each)) / len(each) for each in (own["score"], trained))
        assert period.psi == pytest.approx((now - then) @ np.log(now / then))
        assert period.auc == pytest.approx(roc_auc_score(own["bad"], own["pd"]))
        assert period.holdout_share == pytest.approx(scorecard.held_out[quarters == period.vintage].mean())
        assert (
            f"{period.auc:.3f} {period.auc_low:.3f} {period.auc_high:.3f} {period.psi:.3f}"
            in scorecard.page.text
        )


def test_the_versions_own_cutoff_has_a_row(scorecard):
    rows = scorecard.holdout
    approved = rows["score"] >= 534
    assert approved.equals(rows["approved"])
    row = rf"534 {approved.mean():.1%} {rows['bad'][approved].mean():.1%} \S+ \S+ \S+ this version's cut-off"
    assert re.search(row, scorecard.page.text)


@pytest.mark.parametrize(("cutoff", "row"), [(5, r"100.0% \d\S+ 0.0% 0.0%"), (990, r"0.0% \W 100.0% 100.0%")])
@without_charts
def test_so_has_one_beyond_every_score_and_the_page_defines_its_terms(tmp_path, cutoff, row):
    frame, labels = narrow(1500)
    columns = {
        "utilisation": {"reason": "Near the limit"},
        "late_payments": {"expression": "least(late, 9)", "force": True},
    }
    settings = {"decision": {"cutoff": cutoff}, "columns": columns | {"late": "numeric"}, "exclude": ["late"]}
    target = {"column": "outcome", "bad": ["Charged Off", ""], "undecided": ["Current"]}
    frame = frame.assign(late=frame["late_payments"].astype(float))
    text = Reported(tmp_path, frame, labels.clip(0, 1), target=target, **settings).page.text
    assert re.search(rf" {cutoff} {row} \S+ this version's cut-off", text)
    assert "Bad Charged Off; (blank) Good the one other value Undecided Current, and left out" in text
    assert "late_payments least(late, 9) yes" in text
    assert "Near the limit utilisation: a value" in text
    assert "Late payments too high late_payments: a value" in text


def test_cutoffs_and_the_confusion_matrix_match_the_rows(scorecard):
    rows = scorecard.holdout
    for cutoff in scorecard.query("from model_cutoffs where score % 20 = 0").itertuples():
        approved = rows["score"] >= cutoff.score
        cost = (5 * (approved & rows["bad"]) + (~approved & ~rows["bad"])).mean()
        expected = approved.mean(), rows["bad"][approved].mean(), cost
        assert (cutoff.approval_rate, cutoff.bad_rate, cutoff.cost) == pytest.approx(expected)
    counts = pd.crosstab(rows["approved"], rows["bad"])
    assert ["approve", *map("{:,}".format, counts.loc[True])] in scorecard.page.rows
    assert ["refuse", *map("{:,}".format, counts.loc[False])] in scorecard.page.rows


def test_a_group_that_is_approved_less_raises_an_alert(scorecard):
    rates = scorecard.holdout.groupby("region")["approved"].mean()
    ratios = scorecard.query("from model_groups").set_index("label")["approval_ratio"]
    assert ratios["north"] == pytest.approx(rates["north"] / rates["south"])
    assert (
        f"with region north have an adverse impact ratio of {ratios['north']:.2f}: {rates['north']:.1%} are approved, "
        f"against {rates['south']:.1%} of those with region south."
    ) in scorecard.page.text
    assert "with sex" not in scorecard.page.text


def test_the_vintage_that_shifted_is_found(scorecard):
    shifted = scorecard.query("select feature, vintage from model_vintages where psi > 0.25")
    assert shifted.to_numpy().tolist() == [["utilisation", "2024 Q4"]]
    assert re.search(r"highest CSI: utilisation \(\S+ in 2024 Q4\)\.", scorecard.page.text)


def test_every_column_has_a_reason(scorecard):
    roles = scorecard.query("from model_features").set_index("feature")
    assert set(roles.index) == set(scorecard.config.columns)
    assert set(roles.index[roles["role"] == "kept"]) == set(scorecard.version.manifest.reasons)
    assert roles.loc[["sex", "housing"], "why"].tolist() == ["protected", "excluded in the config"]
    assert roles.loc["income_verified", "why"].startswith("its IV may be chance")


def test_the_points_shown_are_those_stored_and_applied(scorecard):
    points = scorecard.version.scorer.describe()["Points"]
    stored = scorecard.query(
        "from model_details where title = 'Points' and column_name = 'points' order by position"
    )
    assert stored["number"].tolist() == points["points"].tolist()
    for row in points[(points["feature"] == "late_payments") & (points["share"] > 0)].itertuples():
        assert any(
            cells[::2] == [row.bin, f"{row.points:+d}" if row.points else "0"]
            for cells in scorecard.page.rows
        )


def test_each_feature_on_the_card_has_its_significance_and_vif(scorecard):
    selection = scorecard.version.scorer.describe()["Selection"].query("kept")
    shown = {cells[0]: cells[-2:] for cells in scorecard.page.rows if len(cells) == 5}
    for row in selection.itertuples():
        assert shown[row.feature] == [
            "< 0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}",
            f"{row.vif:.3f}",
        ]


def test_the_page_needs_no_network(scorecard):
    assert not scorecard.page.tags & {"script", "link", "img", "iframe", "image"}
    links = [value for name, value in scorecard.page.attributes if name.endswith(("href", "src"))]
    targets = {f"#{value}" for name, value in scorecard.page.attributes if name == "id"}
    assert links
    assert set(links) <= targets


@pytest.mark.parametrize("kind", ["scorecard", "chaid", "tan"])
def test_users_text_stays_text(tmp_path, kind):
    random = np.random.default_rng(0)
    codes = random.integers(0, len(HOSTILE), (2000, 1)) + random.integers(0, 2, (2000, len(HOSTILE)))
    frame = pd.DataFrame(np.array(HOSTILE)[codes % len(HOSTILE)], columns=HOSTILE)
    labels = random.random(2000) < 0.05 + 0.1 * (codes[:, 0] % len(HOSTILE))
    grades = dict(zip(HOSTILE, [0.1, 0.2, 0.3, 0.4, 0.5, 1], strict=True))
    page = Reported(tmp_path, frame, labels.astype(int), kind, protected=[HOSTILE[4]], grades=grades).page
    assert not page.tags & {"script", "img"}
    assert set(HOSTILE) <= {row[0] for row in page.rows}
    assert r">$\frac$ and $x^$</text>" in page.source


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_described_and_names_no_rare_category(tmp_path, kind, charts):
    # Only two charts draw what a kind has learned. The rest are the same for all.
    if not (charted := kind in ("scorecard", "xgboost")):
        charts.update(dict.fromkeys(charts.keys() - {"network", "ranking"}, lambda *given, **named: ""))
    frame, labels = narrow()
    rare = np.flatnonzero(labels)[:60]
    frame.loc[rare, "housing"] = [f"flat of person {number}" for number in rare]
    states = labels.clip(0, 1) if kind == "scorecard" else labels
    report = Reported(tmp_path, frame, states, kind, models=QUICK)
    assert "of person" not in report.page.source
    assert " rare)" in report.page.text
    assert set(report.query("from model_details")["title"]) == set(report.version.scorer.describe())
    if kind != "scorecard":
        curves = report.query("select distinct outcome from model_roc")["outcome"]
        assert set(curves) == {"bad", "good", "low", "high", "average"}
        assert ("average: AUC" in report.page.text) == charted


@without_charts
def test_the_tree_is_an_outline_whose_branches_add_up(tmp_path):
    frame, labels = narrow(6000)
    report = Reported(
        tmp_path, frame.rename(columns={"housing": "bed and board"}), labels.clip(0, 1), "chaid"
    )
    leaves = report.version.scorer.describe()["Leaves"]
    assert leaves["rule"].str.contains(" and ").any()
    rows = {row[1]: row for row in report.page.rows if len(row) == 6}
    for leaf in leaves.itertuples():
        test, _, count, *_ = rows[str(leaf.leaf)]
        assert leaf.rule == test or leaf.rule.endswith(f" and {test}")
        assert count == f"{leaf.rows:,.0f}"
    assert ["everyone", "", f"{leaves['rows'].sum():,.0f}"] in [row[:3] for row in report.page.rows]


@without_charts
def test_special_codes_have_a_share_and_a_feature_with_one_bin_no_table(tmp_path):
    frame, labels = narrow()
    frame = frame.assign(late_payments=frame["late_payments"].mask(frame.index % 5 == 0, 98), policy=1.0)
    page = Reported(
        tmp_path, frame, labels.clip(0, 1), columns={"late_payments": {"special_codes": [98]}}
    ).page
    assert ["late_payments", "0.0%", "20.0%"] in [row[:3] for row in page.rows]
    assert "in one bin: policy." in page.text and "<h3>policy" not in page.source


@without_charts
def test_features_that_repeat_each_other_are_named(tmp_path):
    frame, labels = narrow()
    frame = frame.assign(again=frame["utilisation"].where(frame.index % 100 > 0, 0.5))
    columns = {name: {"force": True} for name in ("utilisation", "again")}
    report = Reported(tmp_path, frame, labels.clip(0, 1), columns=columns)
    high = report.version.scorer.describe()["Selection"].query("vif >= 5")["feature"]
    assert set(high) == set(columns)
    assert f"with a VIF of 5 or more: {', '.join(high)}." in report.page.text


def test_a_tiny_bin_or_group_shows_no_outcome(tmp_path):
    frame, labels = narrow()
    frame.loc[[1, 2, 3], "late_payments"] = 98
    frame["faith"] = np.where(frame.index == 4, "lone believer", "none")
    settings = {"columns": {"late_payments": {"special_codes": [98]}}, "protected": ["faith"]}
    page = Reported(tmp_path, frame, labels.clip(0, 1), **settings).page
    (row,) = [row for row in page.rows if row[1:3] == ["special 98", "3"]]
    assert set(row[-4:]) == {"\N{EN DASH}"}
    assert "lone believer" not in page.source


@pytest.mark.parametrize(("held", "warning"), [(0, "The holdout is empty"), (3, "only 0 defaults")])
def test_a_holdout_too_small_to_judge_by_says_so(tmp_path, held, warning):
    frame, labels = narrow()
    held_out = np.isin(frame.index, np.flatnonzero(labels == 0)[:held])
    report = Reported(tmp_path, frame, labels.clip(0, 1), held_out=held_out, protected=["housing"])
    assert warning in report.page.text
    assert "nan" not in report.page.text.split()


@without_charts
def test_an_oversampled_history_is_measured_as_the_population(tmp_path):
    frame, labels = narrow()
    report = Reported(tmp_path, frame, labels.clip(0, 1), population_bad_rate=0.02)
    everyone = report.query("select arg_min(bad_rate, score) as rate from model_cutoffs")["rate"].item()
    trained, held = (
        (labels[part] > 0).sum() / (labels[part] == 0).sum() for part in (~report.held_out, report.held_out)
    )
    assert everyone / (1 - everyone) == pytest.approx(0.02 / 0.98 * held / trained, rel=0.018)


def test_two_hundred_features_stay_under_ten_megabytes(tmp_path, charts):
    # The features are alike, so the first chart of each kind stands for the rest.
    first = {}
    for name, draw in dict(charts).items():
        charts[name] = lambda *given, name=name, draw=draw, **named: (
            first.get(name) or first.setdefault(name, draw(*given, **named))
        )
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 200))).add_prefix("a rather long name for index ")
    labels = (frame.iloc[:, :20].sum(axis=1) > 3).to_numpy(int)
    frame["issued"] = np.datetime64("2020-01-01") + random.integers(0, 1000, len(frame))
    report = Reported(tmp_path, frame, labels, binning={"method": "equal_frequency"})
    assert report.page.source.count('<div class="feature">') == 200
    assert (
        60 < report.page.source.count("<svg") < 80
        and "The first 60 features have a chart" in report.page.text
    )
    assert report.path.stat().st_size < 10_000_000


@pytest.mark.parametrize(("flipped_from", "every", "way"), [(1, 2, "high"), (0, 12, "low")])
def test_pds_that_are_off_either_way_are_raised(tmp_path, flipped_from, every, way):
    frame, labels = narrow(8000)
    labels, held_out = labels.clip(0, 1), frame.index < 4000
    labels[np.flatnonzero(held_out & (labels == flipped_from))[::every]] = 1 - flipped_from
    page = Reported(tmp_path, frame, labels, held_out=held_out).page
    assert f"Applicants defaulted at {labels[held_out].mean():.1%}, against a mean PD of" in page.text
    assert f"the PDs are too {way}" in page.text
    assert ["alert", f"too {way}"] in [row[-2:] for row in page.rows]


@without_charts
def test_heavy_weights_narrow_no_interval(tmp_path):
    frame, labels = narrow()
    plain, heavy = (
        Reported(
            tmp_path / name, frame[["utilisation"]], labels.clip(0, 1), weights=weights
        ).version.manifest.metrics["holdout"]
        for name, weights in (("plain", None), ("heavy", np.where(labels, 1.0, 3.0)))
    )
    assert heavy["auc_error"] == pytest.approx(plain["auc_error"], rel=0.15)


def test_heavy_weights_uncover_no_tiny_bin(tmp_path):
    frame, labels = narrow()
    labels = labels.clip(0, 1)
    frame.loc[np.flatnonzero((labels == 1) & (frame.index % 4 > 0))[:3], "late_payments"] = 98
    frame.loc[np.flatnonzero((labels == 1) & (frame.index % 4 > 0))[:3], "housing"] = "a named palace"
    settings = {"columns": {"late_payments": {"special_codes": [98]}}}
    page = Reported(tmp_path, frame, labels, weights=np.where(labels, 9.0, 1.0), **settings).page
    (row,) = [row for row in page.rows if row[1:3] == ["special 98", "3"]]
    assert set(row[-4:]) == {"\N{EN DASH}"}
    assert "named palace" not in page.source
