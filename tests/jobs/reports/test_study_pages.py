import pytest

from credit_models.chaid.model import Chaid
from credit_models.comparison.league import COLUMNS, compare_models
from credit_models.fuzzy.screening import screen
from credit_models.scorecard.model import Scorecard
from scorehouse.jobs.demo import generator
from scorehouse.jobs.reports.studies import compare_page, profile_page, screen_page
from scorehouse.jobs.training.screen import summary_table
from scorehouse.jobs.warehouse.opening import open_warehouse
from tests.pages import Page, config_for, training_data


@pytest.fixture(params=[2, 3], ids=["two states", "three states"])
def study(request, tmp_path):
    loans = generator.history(1500, seed=0)
    labels = (loans["defaulted"] * (1 + (loans["housing"] == "rent"))).clip(0, request.param - 1)
    frame = loans[["utilisation", "housing"]].set_axis(["<script>", "O'Brien"], axis=1)
    config = config_for(tmp_path, frame, labels)
    warehouse = open_warehouse(config.warehouse)
    with warehouse.run("study") as run:
        yield config, run, training_data(config, frame, labels, frame.index % 4 == 0)


def table(run, name):
    return warehouse_of(run).connect().table(name).df()


def warehouse_of(run):
    return open_warehouse(run.layout.root)


def test_the_profile_page(study):
    config, run, data = study
    page = Page(profile_page(warehouse_of(run), config, run.id, data.profile))
    figures = data.profile.tables["profile"].query("part == 'train' and outcome == 'bad'")
    for index in figures.itertuples():
        assert [index.feature, "0.0%", f"{index.iv:.3f}"] in [row[:3] for row in page.rows]
    assert "script" not in page.tags


def test_the_league_page_and_table(study):
    _, run, data = study
    models = {"chaid": Chaid(), "broken": Scorecard(force=["<b>"])}
    league = compare_models(data.train.data, models, folds=2, repeats=1, yardsticks=False)
    run.write("comparisons", league)
    page, stored = Page(compare_page(warehouse_of(run), run.id)), table(run, "comparisons")
    assert list(stored) == [*COLUMNS, "run_id"]
    assert ["chaid", f"{stored['auc'][0]:.3f}"] in [row[:2] for row in page.rows]
    assert ["broken", league["failure"][1]] in page.rows


def test_the_screening_page_and_tables(study):
    config, run, data = study
    screening = screen(data.train.data)
    run.write("screenings", screening.indices)
    run.write("screening_summary", summary_table(screening, config.target.states))
    page = Page(screen_page(warehouse_of(run), config, run.id))
    assert table(run, "screenings").drop(columns="run_id").equals(screening.indices)
    everything = table(run, "screening_summary").iloc[0]
    assert (
        tuple(everything[f"hit_rate_{state}"] for state in config.target.states)
        == screening.with_all.hit_rates
    )
    assert f"Balanced accuracy with all {screening.with_all.accuracy:.2%}" in page.text
    assert "script" not in page.tags
