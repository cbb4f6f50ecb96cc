import numpy as np
import pyarrow as pa
import pytest

from credit_models.scoring.loss import expected_loss, with_lgd_flag
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.parts import write_batches
from scorehouse.jobs.ingest.computed import with_value
from scorehouse.jobs.scoring.loss_terms import loss_terms
from scorehouse.jobs.warehouse.manifest import Manifest
from tests.portfolio import ENGINE

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    ("lgd", "exposure", "loss", "flag"),
    [
        (0.5, 1000, 50, "x"),
        (0.5, -1000, 0, "x"),
        (-0.5, 1000, 0, "x;lgd_out_of_range"),
        (-0.5, -1000, 0, "x;lgd_out_of_range"),
        (45, 1000, 100, "x;lgd_out_of_range"),
        (INF, 1000, NAN, "x;lgd_out_of_range"),
        (0, INF, NAN, "x"),
        (0.5, -INF, NAN, "x"),
        (NAN, 1000, NAN, "x"),
        (-0.0, 1000, 0, "x"),
    ],
)
def test_by_hand_at_a_pd_of_a_tenth(lgd, exposure, loss, flag):
    found = expected_loss(np.array([0.1]), np.array([lgd], float), np.array([exposure], float))
    assert str(found[0]) == str(float(loss))
    assert with_lgd_flag(np.array(["x"], object), np.array([lgd])).tolist() == [flag]


@pytest.mark.parametrize(
    ("lgd", "exposure"), [("45", "debt"), ("-0.1", "debt"), ("0.5", "-1"), ("0.5", "inf")]
)
def test_a_constant_that_cannot_be_meant_is_refused(untrained, lgd, exposure):
    untrained.configure(expected_loss={"lgd": lgd, "exposure": exposure.replace("debt", "loan_amount")})
    result = untrained.run("train")
    assert (result.status, "expected_loss." in result.output) == (2, True)


@pytest.mark.parametrize(
    ("lgd", "exposure"),
    [("0.5", "`a) * (b`"), ("(a) * (b)", "(c) * (d)"), ("if(é = ') * (', 1, 0)", "-debt")],
)
def test_the_stored_product_comes_apart_where_it_was_joined(lgd, exposure):
    manifest = Manifest.model_construct(loss_if_default=f"({lgd}) * ({exposure})", settings={})
    assert loss_terms(manifest) == {"lgd": f"({lgd})", "exposure": f"({exposure})"}


def test_a_special_code_is_no_exposure(tmp_path):
    settings = {"columns": {"The debt": {"special_codes": [-9.0, 99999999.0]}}}
    terms = loss_terms(Manifest.model_construct(loss_if_default="(0.5) * (`The debt`)", settings=settings))
    rows = Dataset(
        ENGINE,
        [write_batches(tmp_path, [pa.table({"__key": list("abc"), "The debt": [5.0, -9, 99999999]})])],
        tmp_path,
    )
    found = with_value(
        rows, {"The debt": "numeric"}, "exposure", terms["exposure"], "expected_loss"
    ).collect()
    assert found["exposure"].to_pylist() == [5, None, None]


def test_a_released_version_expects_no_loss_on_an_account_in_credit(spark, released):
    options = ("--input", "expected/drop.csv", "--model-version", "v1", "--no-monitor")
    released.succeed("score", "--date", "2026-05-31", *options)
    scores = released.query("from scores where as_of_date = '2026-05-31'").set_index("account_id")
    assert scores.loc["000100005", "expected_loss"] == 0
    assert (scores.drop("000100005")["expected_loss"] > 0).all()
