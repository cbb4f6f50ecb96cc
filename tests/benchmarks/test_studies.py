import shutil

import pytest

from benchmarks.studies import trees
from benchmarks.studies.__main__ import STUDIES
from benchmarks.studies.example import EXAMPLES, Example
from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.training.estimators import build_estimator
from tests.portfolio import ENGINE, Portfolio
from tests.real_data import data_file


@pytest.fixture
def data_folder(monkeypatch):
    monkeypatch.setenv("SCOREHOUSE_DATA", str(data_file("")))


def test_each_study_has_sound_configs_with_warehouses_of_their_own(monkeypatch, tmp_path):
    monkeypatch.setenv("SCOREHOUSE_DATA", str(tmp_path))
    configs = [load_config(EXAMPLES / f"{name}.yaml") for study in STUDIES.values() for name in study.CONFIGS]
    for config in configs:
        build_estimator(config, config.model)
        assert config.history.path.is_relative_to(tmp_path) and config.suite.exists()
    assert len({config.warehouse for config in configs}) == len(configs) == 7


def test_an_example_trains_from_the_command_line(data_folder, tmp_path):
    for name in ("sm_xgboost_loan_size.yaml", "suite.json"):
        shutil.copy(EXAMPLES / name, tmp_path)
    output = Portfolio(tmp_path).succeed("train", "-c", "sm_xgboost_loan_size.yaml")
    assert "v1: sm_xgboost on 8 features" in output


def test_the_chaid_study_finds_the_published_root(data_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "_FOLDS", 2)
    example = Example.read(ENGINE, "chaid_german", tmp_path)
    assert (len(example.all_rows), example.all_rows.bad.sum()) == (1000, 300)
    ours = {finding.figure: finding.ours for finding in trees.findings(example)}
    assert ours["First split"] == "checking_account, 4 ways"
    assert ours["Hybrid: test accuracy"] == ours["Tree: test accuracy"]
