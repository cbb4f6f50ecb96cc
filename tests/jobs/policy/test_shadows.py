"""Shadows and swap sets, held to pandas."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from scorehouse.jobs.scoring import batches
from scorehouse.jobs.training.retrain import retrain_models
from tests.jobs.policy.night import DAY, SCORE, drop, joined
from tests.portfolio import ENGINE


def test_swap_sets_from_a_shadow_and_from_stored_inputs(own):
    a, b = joined(own), joined(own, "shadow_scores")
    was, now = a.decision == "approve", b.decision == "approve"
    members = [was & now, ~was & now, was & ~now, ~was & ~now]
    expected = [[each.sum(), b.pd[each].mean(), a.defaulted[each].mean()] for each in members]
    own.succeed("models", "revise", "v2")
    for name, source in (("v2", "shadow_scores"), ("v3", "inputs")):
        assert source in own.succeed("models", "compare", "v1", name, "--date", DAY, "-o", "changed.csv")
        found = own.query(f"select accounts, mean_pd_b, bad_rate from swap_sets where version_b = '{name}'")
        np.testing.assert_allclose(found, expected)
        moves = own.query(f"from swap_grades where version_b = '{name}'").set_index(["grade_a", "grade_b"])
        assert moves.accounts.to_dict() == a.groupby([a.grade, b.grade]).size().to_dict()
        changed = pd.read_csv(own.folder / "changed.csv", dtype=str)
        assert changed.account_id.tolist() == a.account_id[a.decision != b.decision].tolist()
        assert "swapped out" in (own.config.warehouse / f"reports/compare-v1-{name}-{DAY}.html").read_text()
    assert own.query("select swapped_in, swapped_out from shadow_summary").iloc[0].tolist() == [
        each.sum() for each in members[1:3]
    ]
    assert own.query("from swap_summary").auc.tolist() == pytest.approx(
        [roc_auc_score(a.defaulted, -a.score)] * 4
    )


def test_no_shadow_can_block_or_alter_the_night(own, monkeypatch):
    def tables():
        return [
            own.query(f"select columns(c -> c not in ('run_id', 'source_file')) from {name} order by 1")
            for name in ("scores", "inputs", "rejects")
        ]

    before = tables()
    for column in ("absent", "smudged"):
        rule = {"name": "own", "when": f"{column} > 0", "then": "refuse"}
        own.configure(columns={column: "numeric"}, decision={"rules": [rule]})
        own.succeed("models", "revise", "v1")
    for _ in range(2):
        own.succeed("models", "revise", "v1")
    (own.config.warehouse / "models/v5/model.json").write_text("{")
    assert "lack absent" in own.run("models", "compare", "v1", "v3", "--date", DAY).output
    own.configure(shadow=["v1", 2, "v3", "v4", "v5", "v6", "v9"])
    frame = drop().assign(smudged="0")
    frame.loc[frame.index[frame.status == "open"][-3:], "smudged"] = "x"
    own.write_drop(DAY, frame)
    score, calls = batches.BatchScorer.__call__, []

    def fails_later(self, *given):
        calls.append(self.version)
        if self.version == "v6" and calls.count("v6") > 1:
            raise MemoryError("No room")
        return score(self, *given)

    monkeypatch.setattr(batches.BatchScorer, "__call__", fails_later)
    monkeypatch.setattr("scorehouse.jobs.engines.parts._BATCH_ROWS", 600)
    monkeypatch.setattr("scorehouse.jobs.scoring.shadows._PART_ROWS", 1)
    said = own.succeed(*SCORE)
    assert calls.count("v1") == 2 and all(map(pd.DataFrame.equals, before, tables()))
    scored = own.query("select model_version, count(*) from shadow_scores group by 1")
    assert dict(scored.to_numpy()) == {"v2": len(before[0]), "v4": len(before[0]) - 3}
    for expected in (
        "lacks the column 'absent'",
        "smudged is not a number",
        "v5 was not",
        "No room",
        "no model v9",
    ):
        assert expected in said

    # A fault in the file itself, in a column that only a shadow reads.
    monkeypatch.undo()
    frame.assign(smudged=np.arange(len(frame))).to_parquet(
        path := own.folder / "drop.parquet", compression=None
    )
    chunk = pq.read_metadata(path).row_group(0).column(frame.shape[1] - 1)
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * 40)
    assert "The shadow v4 was not scored" in own.succeed(*SCORE, "--input", path)
    assert before[0].equals(tables()[0])


def test_retraining_puts_its_challenger_in_shadow(own):
    own.configure(shadow=[], retraining={"shadow": True})
    assert "v3 is scored in shadow" in retrain_models(ENGINE, own.warehouse, own.config).conclusion
    own.configure(shadow=["v9"])
    assert "The shadow v9 was not scored" in own.succeed("backfill", "--from", DAY, "--to", DAY, "--force")
    assert set(own.query("from shadow_scores").model_version) == {"v3"}
