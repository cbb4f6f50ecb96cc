"""Drops that read well, and are wrong."""

import gzip
import json

import pandas as pd
import pytest

from tests.portfolio import accounts

DATE, NEXT, THIRD = "2026-01-31", "2026-02-01", "2026-02-02"


def in_thousands(seed):
    return accounts(seed=seed).eval("income = income / 1000")


def refusal(portfolio, *command):
    before, result = portfolio.published(), portfolio.run(*command)
    assert result.status == 3, result.output
    assert portfolio.published() == before
    return result.output


def failed(portfolio):
    latest = "run_id = (select arg_max(run_id, started_at) from runs)"
    found = portfolio.query(
        f"from validations where expectation = 'column_is_intact' and not success and {latest}"
    )
    return dict(zip(found.column_name, found.detail, strict=True))


def test_the_first_drop_is_compared_with_training(trained):
    trained.configure(columns={"loan_to_income": {"expression": "loan_amount / income", "force": True}})
    trained.succeed("train")
    trained.succeed("models", "promote", "v2", "--effective", DATE)
    trained.write_drop(DATE, in_thousands(1).assign(late_payments=0, purpose="other"))
    assert '--accept "why"' in refusal(trained, "score", "--date", DATE)
    found = failed(trained)
    assert set(found) == {"income", "loan_to_income", "late_payments", "purpose"}
    assert "in training, and is now 100.0%" in found["late_payments"]
    assert "thousands. It is derived from loan_amount and income" in found["loan_to_income"]


def test_an_accepted_drop_is_recorded_and_is_the_next_nights_reference(scored):
    def changed(seed):
        return in_thousands(seed).assign(utilisation=lambda rows: rows.utilisation.where(rows.index % 3 > 0))[
            :400
        ]

    scored.write_drop(NEXT, changed(2))
    assert f"on {DATE}, and is now" in refusal(scored, "validate", "--date", NEXT)
    assert scored.run("score", "--date", NEXT, "--accept", "--no-monitor").status == 2
    output = scored.succeed("backfill", "--from", NEXT, "--to", NEXT, "--accept", "A new core system")
    assert "accepted despite income: " in output
    accepted = "select distinct message, accepted from deliveries join runs using (run_id) where accepted is not null"
    assert scored.query(accepted).to_numpy().tolist() == [
        ["Accepted: A new core system", "A new core system"]
    ]
    scored.write_drop(THIRD, changed(3))
    scored.succeed("validate", "--date", THIRD)
    # The old unit is the model's own, so its return needs no excuse.
    scored.write_drop(THIRD, accounts(seed=3))
    scored.succeed("validate", "--date", THIRD)


@pytest.mark.parametrize("inputs_kept", [True, False])
def test_a_released_portfolio_gets_the_same_checks(spark, released, inputs_kept):
    if not inputs_kept:
        for path in released.config.warehouse.glob("inputs/*/*"):
            path.unlink()
    released.write_drop("2026-05-01", accounts(275, seed=5).eval("utilisation = utilisation * 100"))
    output = refusal(released, "score", "--date", "2026-05-01")
    assert ("on 2026-04-30" if inputs_kept else "in training") in failed(released)["utilisation"]
    assert "found 275, against min_value 284" in output


def test_an_old_file_is_blocked_at_a_new_path_unless_it_is_named(scored):
    drop = scored.write_drop(NEXT)
    assert f"byte for byte, the file of {DATE}" in refusal(scored, "score", "--date", NEXT)
    scored.succeed("validate", "--date", NEXT, "--input", drop)


def test_an_old_file_is_blocked_when_it_is_packed_again(trained):
    trained.configure(portfolio={"path": "{date}.csv.gz"})
    for time, day in enumerate((DATE, NEXT), start=1):
        with gzip.GzipFile(trained.folder / f"{day}.csv.gz", "wb", mtime=time) as file:
            file.write(accounts().to_csv(index=False).encode())
    trained.succeed("score", "--date", DATE, "--no-monitor")
    assert f"the file of {DATE}" in refusal(trained, "score", "--date", NEXT)


def test_a_sound_version_scores_though_the_one_behind_a_released_date_is_damaged(spark, released):
    behind = released.query("select model_version from scores order by as_of_date desc limit 1").iloc[0, 0]
    (released.config.warehouse / "models" / behind / "manifest.json").write_text("{")
    released.write_drop("2026-05-01", accounts(300, seed=5))
    other = "v2" if behind == "v1" else "v1"
    released.succeed("score", "--date", "2026-05-01", "--model-version", other, "--no-monitor")


def test_a_shifted_field_is_not_kept_as_a_key(scored):
    frame = accounts(seed=2).assign(full_name="Ann Lee", national_id="Secret")
    frame.loc[9, "full_name"] = "Lee, Ann"
    names = ["full_name", "national_id", *accounts().columns]
    (scored.folder / "a.csv").write_text(frame[names].to_csv(index=False).replace('"', ""))
    scored.succeed("score", "--date", NEXT, "--input", "a.csv", "--no-monitor")
    assert scored.query("select account_id, raw from rejects").to_numpy().tolist() == [[None, '{"__row":10}']]


def test_the_first_row_of_a_file_with_no_header_is_not_recorded(scored):
    accounts(seed=2).assign(name="Secret").to_csv(scored.folder / "a.csv", index=False, header=False)
    assert "If it has no header" in refusal(scored, "score", "--date", NEXT, "--input", "a.csv")
    assert "Secret" not in scored.query("from runs").to_csv() + scored.query("from validations").to_csv()


@pytest.mark.parametrize("name", ["cut.csv", "cut.csv.gz"])
def test_a_file_cut_inside_a_line_is_refused_whatever_is_accepted(scored, name):
    cut = accounts(seed=2).to_csv(index=False).encode()[:-25]
    (scored.folder / name).write_bytes(gzip.compress(cut) if name.endswith("gz") else cut)
    assert "ends inside a line" in refusal(
        scored, "score", "--date", NEXT, "--input", name, "--accept", "Late"
    )


def test_a_file_cut_inside_its_last_value_is_blocked_but_one_saved_without_a_last_line_break_is_not(scored):
    drop = scored.write_drop(
        NEXT, accounts(seed=2).pipe(lambda rows: rows.assign(amount=rows.pop("loan_amount")))
    )
    lines = drop.read_text().replace("amount", "loan_amount").splitlines()
    drop.write_text("\n".join(lines[:-2])[:-4])
    assert "cut off inside its last value" in refusal(scored, "validate", "--date", NEXT)
    drop.write_text("\n".join(lines))
    scored.succeed("validate", "--date", NEXT)


def test_a_drop_is_not_scored_before_its_marker(scored):
    scored.configure(schedule={"marker": "drops/{date}.done"})
    scored.write_drop(NEXT, accounts(seed=2))
    assert f"{NEXT}.done" in refusal(scored, "score", "--date", NEXT)
    (scored.folder / f"drops/{NEXT}.done").touch()
    scored.succeed("validate", "--date", NEXT)


def test_rejects_hold_only_the_columns_read_and_the_rows_place(scored):
    frame = accounts(seed=2).assign(full_name="Secret", national_id="Secret").astype({"utilisation": object})
    frame.loc[[6, 306], "utilisation"] = "plenty"
    frame.loc[9, "full_name"] = "Secret, Junior"
    folder = scored.folder / "parts"
    folder.mkdir()
    (folder / "a.csv").write_text(frame[:300].to_csv(index=False).replace('"', ""))
    frame[300:].astype({"utilisation": str}).to_parquet(folder / "b.parquet")
    scored.succeed("score", "--date", NEXT, "--input", folder, "--no-monitor")
    rejects = scored.query("from rejects order by account_id")
    first, malformed, last = map(json.loads, rejects.raw)
    assert (first["__row"], first["utilisation"], malformed, last["__row"]) == (7, "plenty", {"__row": 10}, 7)
    assert "sex" not in first and "Secret" not in rejects.to_csv()


def test_an_old_file_that_was_saved_again_is_known_by_its_values(scored):
    for day, status in ((NEXT, 0), ("2026-02-28", 3)):
        path = scored.folder / f"drops/{day}.csv"
        accounts()[::-1].to_csv(path, index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n")
        result = scored.run("validate", "--date", day)
        assert (
            result.status == status
            and f"It has the accounts of {DATE}, with the same values" in result.output
        )
    scored.write_drop("2026-02-28", accounts().eval("enquiries = enquiries + (index == 7)"))
    assert "It has the accounts" not in scored.succeed("validate", "--date", "2026-02-28")


def test_rows_are_new_if_a_kept_column_has_moved(trained):
    trained.configure(columns={"arrears": "numeric"}, portfolio={"keep": ["arrears"]})
    for day, arrears in ((DATE, 1), ("2026-02-28", 2)):
        trained.write_drop(day, accounts().assign(arrears=arrears))
        trained.succeed("score", "--date", day, "--no-monitor")


def test_a_drop_that_was_scored_under_a_mistyped_date_is_still_new_for_its_own(scored):
    path = scored.write_drop("2026-02-28", accounts(seed=2))
    scored.succeed("score", "--date", "2026-02-08", "--input", path, "--no-monitor")
    scored.succeed("validate", "--date", "2026-02-28")


def test_respelt_keys_are_sought_among_all_that_were_published(trained):
    keys = [*map(str, range(10**6, 10**6 + 21_000)), *(f"{each:07d}" for each in range(1, 100))]
    trained.write_drop(DATE, accounts(len(keys)).assign(account_id=keys))
    trained.succeed("score", "--date", DATE, "--no-monitor")
    trained.write_drop(NEXT, accounts(len(keys), seed=2).assign(account_id=list(map(int, keys))))
    assert "is now written" in refusal(trained, "validate", "--date", NEXT)


def test_keys_that_differ_only_in_their_zeros_may_be_two_accounts(trained):
    keys = [f"{each:0{width}d}" for each in range(1000, 1250) for width in (4, 8)]
    for seed, (day, kept) in enumerate(((DATE, keys), (NEXT, keys[:-40:2] + keys[1::2]))):
        trained.write_drop(day, accounts(len(kept), seed=seed).assign(account_id=kept))
        trained.succeed("score", "--date", day, "--no-monitor")


@pytest.mark.parametrize(("kind", "written"), [(int, "100001"), (float, "100001.0")])
def test_keys_that_were_read_as_numbers_block_and_the_remedy_names_the_file(scored, kind, written):
    accounts(seed=2).astype({"account_id": kind}).to_csv(named := scored.folder / "my file.csv", index=False)
    output = refusal(scored, "score", "--date", NEXT, "--input", named.name)
    assert f"The key 000100001 of {DATE} is now written {written}," in output
    assert f"--date {NEXT} --input '{named}' --accept" in output


def test_columns_that_change_places_block_and_may_be_put_back(scored):
    rows = accounts(seed=2)
    scored.write_drop(NEXT, rows.rename(columns={"income": "loan_amount", "loan_amount": "income"}))
    refusal(scored, "score", "--date", NEXT)
    assert "changed places" in " ".join(failed(scored).values())
    scored.succeed("score", "--date", NEXT, "--accept", "A slip", "--no-monitor")
    scored.write_drop(THIRD, accounts(seed=3))
    scored.succeed("validate", "--date", THIRD)


def test_a_first_drop_may_be_like_the_latest_loans(untrained):
    loans = pd.read_csv(path := untrained.folder / "history.csv", dtype={"account_id": str})
    early = loans["issued"] < loans["issued"].sort_values().iloc[len(loans) // 5]
    loans.assign(late_payments=loans["late_payments"].mask(early)).to_csv(path, index=False)
    untrained.succeed("train")
    untrained.write_drop(DATE, accounts(2000))
    untrained.succeed("validate", "--date", DATE)
    untrained.write_drop(DATE, accounts(2000).assign(late_payments=0))
    refusal(untrained, "validate", "--date", DATE)


def test_checks_that_only_spark_can_run_take_it(spark, trained):
    query = "select housing from {batch} group by housing having max(years_employed) > %d"
    checks = [("unexpected_rows_expectation", {"unexpected_rows_query": query % most}) for most in (1000, 1)]
    checks += [("expect_column_values_to_match_regex", {"column": "housing", "regex": r"^\p{Alpha}+$"})]
    suite = json.loads((path := trained.folder / "suite.json").read_text())
    suite["expectations"] = [{"type": kind, "kwargs": kwargs} for kind, kwargs in checks]
    path.write_text(json.dumps(suite))
    trained.write_drop(DATE)
    assert "so this runs on Spark" in refusal(trained, "validate", "--date", DATE)
    found = trained.query(f"from validations where as_of_date = '{DATE}' and expectation like '%expect%'")
    assert found.success.tolist() == [True, False, True] and found.detail[1].startswith("found 3,")
