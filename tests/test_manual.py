"""The manual's examples run, and its reference pages are complete."""

import re
import shlex
from datetime import date
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from scorehouse.jobs.cli import app
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.section import Section
from scorehouse.jobs.demo.folder import write_cards
from scorehouse.jobs.demo.generator import history
from tests.portfolio import Portfolio, accounts

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
TOP = typer.main.get_command(app)


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M)


def leaf_commands(group=TOP, path=()):
    for name, command in group.commands.items():
        yield from (
            leaf_commands(command, (*path, name))
            if hasattr(command, "commands")
            else [((*path, name), command)]
        )


def follow(name, portfolio):
    for language, block in blocks(page(name)):
        if language == "yaml":
            portfolio.configure(**YAML(typ="safe").load(block))
        else:
            for line in block.splitlines():
                portfolio.succeed(*shlex.split(line)[1:])


def test_the_tutorial(tmp_path):
    portfolio = Portfolio(tmp_path)
    history(3000, seed=0).to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "drops").mkdir()
    for seed, night in enumerate(("2026-01-31", "2026-02-01"), start=1):
        portfolio.write_drop(night, accounts(seed=seed))
    follow("tutorial.md", portfolio)
    assert portfolio.query("select count(*) n from scores group by as_of_date").n.tolist() == [500, 500]
    assert "Late payments in the past year" in set(portfolio.query("from scores").reason_1)
    assert portfolio.config.schedule.lag_days == 1


def test_the_behavioural_tutorial(tmp_path):
    write_cards(tmp_path, 1000)[0].unlink()
    (tmp_path / "suite.json").unlink()
    follow("tutorial-behaviour.md", portfolio := Portfolio(tmp_path))
    assert portfolio.query("select count(*) n from scores group by as_of_date").n.tolist() == [1000] * 2
    assert {"short_past", "rule:already_bad"} <= set(
        portfolio.query("from scores")["flags"].str.split(";").explode()
    )
    assert portfolio.query("from backtests").auc.item() > 0.7


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_every_command_shown_exists_with_those_options(path):
    commands = dict(leaf_commands())
    for line in re.findall(r"(?:^ *|`)scorehouse ([a-z][^`#\n]*)", path.read_text(), re.M):
        words = re.sub(r'"[^"]*("|$)', "", line).split()
        command = commands.get(tuple(words[:1])) or commands[tuple(words[:2])]
        known = {name for option in command.params for name in [*option.opts, *option.secondary_opts]}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, line


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_commands_page_lists_every_command_and_option():
    text = page("commands.md")
    for path, command in leaf_commands():
        assert f"| `{' '.join(path)}" in text
        for option in command.params:
            if option.opts[0].startswith("--") and option.name != "config_file":
                assert any(name in text for name in [*option.opts, *option.secondary_opts]), option.opts


def keys_of(section):
    for name, field in section.model_fields.items():
        yield name
        for kind in getattr(field.annotation, "__args__", [field.annotation]):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from keys_of(kind)


def test_every_config_key_is_documented():
    text = "".join(path.read_text() for path in PAGES)
    code = [*re.findall(r"`[^`\n]+`", text), *(block for _, block in blocks(text))]
    written = set(re.findall(r"\w+", " ".join(code)))
    assert set(keys_of(Config)) - written == set()


def test_the_example_config_is_valid():
    config = Config.model_validate(YAML(typ="safe").load(blocks(page("config.md"))[0][1]))
    assert config.feature_names == ["income", "loan_amount", "housing", "late_payments", "loan_to_income"]


def test_the_explain_example(scored, monkeypatch):
    monkeypatch.chdir(scored.folder)
    exec(blocks(page("explain.md"))[-1][1], names := {"Path": Path, "date": date})
    assert names["explanation"].now.published["score"] == scored.query("from scores order by 1").score[0]


def test_the_notebook_example():
    loans = history(3000, seed=0)
    names = {"features": loans[["utilisation", "months_since_delinquency"]], "defaulted": loans.defaulted}
    exec(blocks(page("models.md"))[0][1], names)
    assert names["pd_of_each"].mean() == pytest.approx(loans.defaulted.mean(), rel=0.005)
    assert "special -9" in set(names["points"].bin)
