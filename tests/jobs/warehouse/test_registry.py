"""A version or a log that was edited, cut or deleted stops the command, with the way out."""

import shutil
import subprocess
from datetime import date

import pytest

from scorehouse.jobs.errors import ScorehouseError
from tests.jobs.warehouse.crashes import register

LATER = date(2026, 3, 1)


@pytest.fixture
def models(released):
    """The folder, once the release's versions have their hashes and a v15 of today's format stands beside them."""
    first = released.warehouse.models.load("v1")
    with released.warehouse.run("train") as run:
        manifest = first.manifest.model_copy(update={"format_version": 2})
        released.warehouse.models.register(manifest, first.scorer, run.scratch)
        run.facts.update(model_version="v15")
    return released.config.warehouse / "models"


def refusal(portfolio, *command):
    result = portfolio.run(*command)
    assert result.status == 1, result.output
    return result.output


@pytest.mark.parametrize("version", ["v2", "v15"])
@pytest.mark.parametrize(
    "damage",
    [lambda text: text.replace("3", "4", 1), lambda text: text[: len(text) // 2], lambda text: "", None],
    ids=["digit", "cut", "empty", "deleted"],
)
def test_every_file_of_a_version_is_checked(released, models, version, damage):
    for path in (models / version).glob("*.json"):
        stored = path.read_text()
        path.write_text(damage(stored)) if damage else path.unlink()
        for command in ("show", "promote"):
            assert f"{path} " in refusal(released, "models", command, version)
        path.write_text(stored)
    released.succeed("models", "promote", version)


def test_the_hashes_are_sha256sums_own(models):
    if not shutil.which("sha256sum"):
        pytest.skip("there is no sha256sum")
    checked = subprocess.run(
        ["sha256sum", "-c", "SHA256SUMS"], cwd=models / "v2", capture_output=True, text=True
    )
    assert (checked.returncode, checked.stdout.count(": OK")) == (0, 3)


def test_a_new_version_cannot_do_without_its_hashes_or_under_another_name(released, models):
    shutil.copytree(models / "v1", models / "v16")
    assert "is that of v1" in refusal(released, "models", "show", "v16")
    (models / "v15" / "SHA256SUMS").unlink()
    assert "SHA256SUMS is missing" in refusal(released, "models", "show", "v15")


def test_a_released_version_that_is_already_cut_is_not_vouched_for(released):
    path = released.config.warehouse / "models/v1/model.json"
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert "is cut off or damaged" in refusal(released, "models", "show", "v1")
    path.write_bytes(whole)
    released.succeed("models", "show", "v1")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-20],
        lambda text: text.partition("\n")[0] + "\n",
        lambda text: text.replace("v2", "v3"),
        None,
    ],
    ids=["cut in a line", "cut after a line", "edited", "deleted"],
)
def test_a_damaged_log_makes_nobody_champion(released, models, damage):
    log = models / "promotions.jsonl"
    log.write_text(damage(log.read_text())) if damage else log.unlink()
    for command in (["models", "list"], ["models", "promote", "v3"]):
        assert "Restore it from its copy" in refusal(released, *command)
    shutil.copy(models / "promotions.copy.jsonl", log)
    assert released.warehouse.models.champion_on(LATER).manifest.version == "v2"


def test_with_no_log_at_all_a_person_names_the_champion(released, models):
    for path in models.glob("promotions*"):
        path.unlink()
    register(released.config.warehouse)
    with pytest.raises(ScorehouseError, match="start a new log"):
        released.warehouse.models.champion_on(LATER)
    released.succeed("models", "promote", "v2")
    assert released.warehouse.models.champion_on(LATER).manifest.version == "v2"


def test_a_release_that_never_promoted_keeps_its_first_champion(released):
    (released.config.warehouse / "models/promotions.jsonl").unlink()
    assert released.warehouse.models.champion_on(LATER).manifest.version == "v1"
    assert (released.config.warehouse / "models/promotions.jsonl").exists()


def test_a_deleted_versions_name_is_not_used_again(released, models):
    shutil.rmtree(models / "v15")
    register(released.config.warehouse)
    assert released.warehouse.models.versions()[-2:] == ["v14", "v16"]
