"""A saved setting changes its own characters and no others."""

import pytest

from scorehouse.jobs.config.editing import save_changes
from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.errors import UsageError

HEAD = (
    "# Ours\nhistory:   {path: 'a.csv'}  # née loans\ntarget:\n    column: y\n    bad:\n    - 1\ncolumns:\n"
)
TAIL = "\n  # Declared\n  income: numeric   # yearly\n\n# The end"
CUTS = {"bins": [25, 40.5]}


def saved(tmp_path, text, changes, name="age"):
    path = tmp_path / "scorehouse.yaml"
    path.write_bytes(text.encode())
    save_changes(path, load_config(path), name, changes)
    assert [each.name for each in tmp_path.iterdir()] == [path.name]
    return path.read_bytes().decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ("age: numeric  # years", CUTS, "age: {type: numeric, bins: [25, 40.5]}  # years"),
        ("age:   # years", CUTS, "age: {bins: [25, 40.5]}   # years"),
        ("age: {}", CUTS, "age: {bins: [25, 40.5]}"),
        ("age: null", CUTS, "age: {bins: [25, 40.5]}"),
        ("age: numeric", {"bins": None}, "age: numeric"),
        (
            "age: {bins: [1], reason: 'No. #1'} # x",
            CUTS,
            "age: {bins: [25, 40.5], reason: 'No. #1'} # x",
        ),
        ("age: {bins: [1], force: yes}", {"bins": None}, "age: {force: yes}"),
        (
            "age:\n     force: true  # asked for",
            CUTS | {"place": {"missing": 30}},
            "age:\n     force: true  # asked for\n     bins: [25, 40.5]\n     place: {missing: 30}",
        ),
        (
            "age:\n    bins:\n    - 1  # young\n    - 2\n    # why\n    force: true",
            CUTS,
            "# young\n  age:\n    bins: [25, 40.5]\n    # why\n    force: true",
        ),
        ("age:\n    bins: [1]\n    force: true", {"bins": None}, "age:\n    force: true"),
        ("age:\n    bins: [1]  # old", {"bins": None}, "age: {}  # old"),
        (
            "age:\n    reason: >\n      Too\n      young",
            CUTS,
            "age:\n    reason: >\n      Too\n      young\n    bins: [25, 40.5]",
        ),
        (
            "age: {force: true,  # asked for\n    trend: none}",
            CUTS,
            "# asked for\n  age: {force: true, trend: none, bins: [25, 40.5]}",
        ),
        (
            "a: &usual {force: true}\n  age: *usual",
            CUTS,
            "a: &usual {force: true}\n  age: {<<: *usual, bins: [25, 40.5]}",
        ),
        (
            "age: category",
            {"bins": [["01", "true"], ["a, b", "é: #"]]},
            "age: {type: category, bins: [['01', 'true'], ['a, b', 'é: #']]}",
        ),
    ],
)
def test_only_the_setting_changes(tmp_path, before, changes, after, newline):
    before, after = (f"\ufeff{HEAD}  {each}{TAIL}".replace("\n", newline) for each in (before, after))
    assert saved(tmp_path, before, changes) == after


def test_settings_that_another_column_shares_are_left_alone(tmp_path):
    text = f"{HEAD}  age: &usual\n    force: true\n  debt: *usual\n"
    with pytest.raises(UsageError, match=r"by hand: \{bins: \[25, 40.5\]\}"):
        saved(tmp_path, text, CUTS)
    assert (tmp_path / "scorehouse.yaml").read_text() == text


def test_a_link_and_the_files_mode_are_kept_and_an_edit_meanwhile_is_not_lost(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "scorehouse.yaml"
    real.write_text(f"{HEAD}  age: numeric\n")
    real.chmod(0o640)
    link.symlink_to(real)
    config = load_config(link)
    save_changes(link, config, "age", CUTS)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    with pytest.raises(UsageError, match="was edited while"):
        save_changes(link, config, "age", {"bins": [30]})
    assert load_config(real).columns["age"].bins == [25, 40.5]
