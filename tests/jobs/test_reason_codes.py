import pytest

from scorehouse.jobs.errors import UsageError


def test_every_published_reason_has_one_code_and_none_is_a_raw_name(untrained):
    columns = {
        "utilisation": {"reason": {"code": "01"}},
        "late_payments": "numeric",
        "income": {"force": True, "reason": {"code": "I1", "text": "Low income", "missing_code": "I2"}},
    }
    untrained.configure(columns=columns)
    untrained.succeed("train")
    untrained.configure(columns={"utilisation": {"reason": {"code": "99", "text": "Edited since"}}})
    untrained.write_drop("2026-01-31")
    untrained.succeed("score", "--date", "2026-01-31", "--no-monitor")
    given = untrained.query(
        "select account_id, code, reason, given_for from "
        "(unpivot scores on columns('reason_.') into name rank value reason) "
        "left join model_reasons using (model_version, reason)"
    )
    assert given["given_for"].notna().all()
    assert not given.duplicated(["account_id", "reason"]).any()
    codes = dict(untrained.query("select reason, code from model_reasons").to_numpy())
    expected = {"Utilisation too high": "01", "Late payments too high": None, "Low income": "I1"}
    assert codes.items() >= {**expected, "No information on income": "I2"}.items()
    account = given["account_id"][given["code"] == "01"].iloc[0]
    assert "Utilisation too high (code 01)" in untrained.succeed("explain", account, "--date", "2026-01-31")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"age": {"reason": {"code": 1}}}, "columns.age.reason.code: put the code in quotes"),
        ({"age": {"reason": {"txt": "Young"}}}, "Did you mean 'text'?"),
        ({"age": {"reason": {"missing": "A"}, "missing_reason": "B"}}, "not both"),
        (
            {
                "age": {"reason": {"code": "A", "text": "Risky"}},
                "income": {"reason": {"code": "B", "text": "risky"}},
            },
            "has the code B here and A under age",
        ),
    ],
)
def test_a_code_that_could_mislead_is_refused(untrained, columns, message):
    untrained.configure(columns=columns)
    with pytest.raises(UsageError, match=message):
        untrained.config  # noqa: B018
