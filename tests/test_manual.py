"""The manual's examples run, and its reference pages are complete."""

import inspect
import re
import shlex
from itertools import repeat
from pathlib import Path
from typing import get_args, get_origin
from zoneinfo import ZoneInfo

import pytest
import typer
from ruamel.yaml import YAML

from credit_models.binning.rules import BinningRule
from credit_models.kinds import KINDS, model_class
from credit_models.preparation.model import Prepared
from credit_models.scoring.policy import MASTER_SCALE
from scorehouse.jobs.cli import app
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.section import Section
from scorehouse.jobs.demo.folder import write_cards
from scorehouse.jobs.demo.generator import history
from tests.portfolio import Portfolio, accounts

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
TOP = typer.main.get_command(app)
REQUIRED, SECTION = "(required)", "(a section)"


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
    assert portfolio.query("from rule_counts").accounts.all()
    assert portfolio.query("from swap_summary").scores_from.tolist() == ["scores", "shadow_scores"]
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
        if command.hidden:
            continue
        assert f"| `{' '.join(path)}" in text
        for option in command.params:
            if option.opts[0].startswith("--") and option.name != "config_file":
                assert any(name in text for name in [*option.opts, *option.secondary_opts]), option.opts


def stated(cell):
    """A default as the manual gives it. Words such as `none` or `searched` stand for no value."""
    if re.fullmatch(r"`[^`]+`|true|false", cell):
        return YAML(typ="safe").load(cell.strip("`"))
    if re.fullmatch(r"[\d,.]+", cell):
        return float(cell.replace(",", ""))
    if re.fullmatch(r"([A-Z] [\d.]+(, |$))+", cell):
        return {grade: float(limit) for grade, limit in map(str.split, cell.split(", "))}
    return REQUIRED if cell == "required" else None


def documented(heading):
    """Each full name and its default, from tables headed like "Key under `a` or `b` | Default"."""
    for path in PAGES:
        for head, body in re.findall(rf"^\| {heading}\b(.*)\n\|-.*\n((?:\|.*\n)+)", path.read_text(), re.M):
            owners, second = (each.strip() for each in head.split("|")[:2])
            prefixes = KINDS if owners == "of every kind" else re.findall(r"`([^`]+)`", owners)
            for row in body.splitlines():
                first, cell = (each.strip() for each in row.split("|")[1:3])
                names, cell = re.findall(r"`([^`]+)`", first), cell if second == "Default" else ""
                parts = re.split(r", | and ", cell)
                for name, part in zip(
                    names, parts if len(parts) == len(names) else repeat(cell), strict=False
                ):
                    for full in [f"{prefix}.{name}" for prefix in prefixes] or [name]:
                        yield full, stated(part)


def plain(default):
    if default in (None, "", [], (), {}):
        return None
    return str(default) if isinstance(default, Path | ZoneInfo) else default


def options_of(estimator):
    return {name: plain(each.default) for name, each in inspect.signature(estimator).parameters.items()}


def keys_of(section, prefix=""):
    """Each key's dotted path with its default, which for a section is SECTION."""
    for name, field in section.model_fields.items():
        kinds = [field.annotation, *get_args(field.annotation)]
        if inner := [each for each in kinds if isinstance(each, type) and issubclass(each, Section)]:
            yield prefix + name, SECTION
            by_name = "NAME." if get_origin(field.annotation) is dict else ""
            yield from keys_of(inner[0], f"{prefix}{name}.{by_name}")
        else:
            default = REQUIRED if field.is_required() else field.get_default(call_default_factory=True)
            yield prefix + name, plain(default)


def config_keys():
    keys = dict(keys_of(Config))
    # The config leaves these defaults to the library.
    for section, taker in (("binning", BinningRule), ("preparation", Prepared)):
        given = {f"{section}.{name}": default for name, default in options_of(taker).items()}
        keys |= {name: default for name, default in given.items() if name in keys}
    keys["grades"] = MASTER_SCALE
    # These are required only within a section that may be left out.
    keys |= dict.fromkeys(["expected_loss.lgd", "expected_loss.exposure", "retraining.promote.min_auc_gain"])
    # A rule's reason refuses these two.
    del keys["decision.rules.reason.missing"], keys["decision.rules.reason.missing_code"]
    # Too many for a cell, these have a test of their own.
    return keys | {"missing_values": None}


def assert_match(in_manual, in_code):
    named = {name for name, _ in in_manual}
    assert named - set(in_code) == set(), "documented, but not in the code"
    assert {name for name, default in in_code.items() if default is not SECTION} - named == set(), (
        "undocumented"
    )
    wrong = [(name, said, in_code[name]) for name, said in in_manual if in_code[name] not in (said, SECTION)]
    assert wrong == []


def test_the_config_keys_and_their_defaults_are_the_documented_ones():
    assert_match(list(documented("Key")), config_keys())


def test_the_spellings_of_missing_are_the_documented_ones():
    row = re.search(r"^\| Missing \| Blank, (.*)", page("files.md"), re.M)[1]
    assert set(re.findall(r"`([^`]+)`", row.lower())) == set(dict(keys_of(Config))["missing_values"])


def test_each_kinds_options_and_their_defaults_are_the_documented_ones():
    options = {
        f"{kind}.{name}": default for kind in KINDS for name, default in options_of(model_class(kind)).items()
    }
    assert_match(list(documented("Option(?= of )")), options)


def test_the_example_config_is_valid():
    config = Config.model_validate(YAML(typ="safe").load(blocks(page("config.md"))[0][1]))
    assert config.feature_names == ["income", "loan_amount", "housing", "late_payments", "loan_to_income"]


def test_the_explain_example(scored, monkeypatch):
    monkeypatch.chdir(scored.folder)
    exec(blocks(page("explain.md"))[-1][1], names := {})
    assert names["explanation"].now.published["score"] == scored.query("from scores order by 1").score[0]


def test_the_notebook_example():
    loans = history(3000, seed=0)
    names = {"features": loans[["utilisation", "months_since_delinquency"]], "defaulted": loans.defaulted}
    exec(blocks(page("models.md"))[0][1], names)
    assert names["pd_of_each"].mean() == pytest.approx(loans.defaulted.mean(), rel=0.005)
    assert "special -9" in set(names["points"].bin)
