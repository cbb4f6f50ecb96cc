import shutil

import pytest

from tests.pages import Page


def test_train_writes_the_report_and_its_tables(trained):
    manifest = trained.warehouse.models.load("v1").manifest
    page = Page(trained.config.warehouse / "reports" / "model-v1.html")
    assert f"AUC {manifest.metrics['holdout']['auc']:.3f}" in page.text
    assert trained.query("select sum(rows) as rows from model_rows")["rows"].item() == 6000
    assert trained.query("select label from model_groups")["label"].tolist() == ["F", "M"]
    by_vintage = trained.query("select sum(accounts) as rows from model_vintages group by feature")
    assert set(by_vintage["rows"]) == {6000}


def test_a_report_that_cannot_be_written_loses_no_model(trained):
    page = trained.config.warehouse / "reports" / "model-v2.html"
    page.mkdir()
    output = trained.succeed("train", "--promote")
    assert "model-v2.html could not be drawn" in output
    assert "v2 is the champion" in output


def test_a_version_whose_tables_cannot_be_computed_is_not_registered(trained, monkeypatch):
    monkeypatch.setattr("scorehouse.jobs.training.train.model_tables", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        trained.run("train")
    assert trained.warehouse.models.versions() == ["v1"]


def test_train_fails_if_its_tables_cannot_be_written(trained):
    folder = trained.config.warehouse / "model_metrics"
    shutil.rmtree(folder)
    folder.touch()
    result = trained.run("train", "--promote")
    assert (result.status, "model_metrics" in result.output) == (1, True), result.output
    assert [each.version for each in trained.warehouse.models.promotions()] == ["v1"]
