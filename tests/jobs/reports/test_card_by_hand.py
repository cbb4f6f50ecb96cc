"""The card on the page, read as a person would read it, gives every applicant's score, grade and decision."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.pages import Reported


def holds(label, value, special_codes):
    """Whether a bin's label describes the value. None for the label that takes what is left."""
    label = re.sub(r"^[^(]+ \((?!\d+ rare)(.*)\)$", r"\1", label)
    if label.startswith("any other"):
        return None
    if label == "missing" or pd.isna(value):
        return label == "missing" and pd.isna(value)
    if isinstance(value, str):
        return value.lower() in label.lower().split(", ")
    if label.startswith("special") or value in special_codes:
        return label == f"special {value:g}"
    ends = [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,.]*", label)] or [np.nan]
    form = re.sub(r"-?\d[\d,.]*", "N", label)
    low, high = ends[0], ends[-1]
    return {
        "any value": True,
        "up to N": value <= high,
        "over N": value > low,
        "over N to N": low < value <= high,
        "N or more": value >= low,
        "N to N": low <= value <= high,
        "N": value == low,
    }[form]


def place(labels, value, special_codes=()):
    found = [holds(label, value, special_codes) for label in labels]
    assert found.count(True) <= 1
    return found.index(True if True in found else None)


def tables_of(source):
    """Each table of the card under its heading, as rows of cells without their notes."""
    card = re.sub(
        r"<span.*?</span>",
        "",
        source[source.index("To score an applicant") : source.index("Significance and")],
    )
    return {
        html.unescape(title): [
            [html.unescape(cell).strip() for cell in re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row)]
            for row in re.findall(r"<tr>(.*?)</tr>", re.sub("</?thead>", "", body), re.S)
        ]
        for title, body in re.findall(r"<h3>([^<]*)</h3>(.*?)</table>", card, re.S)
    }


def by_hand(source, applicants, special_codes):
    base, tables = int(re.search(r"(\d+) base points", source)[1]), tables_of(source)
    bands = tables.pop("Grade and decision")[1:]
    for applicant in applicants.to_dict("records"):
        score = base
        for name, rows in tables.items():
            first, *second = name.split(" \N{MULTIPLICATION SIGN} ")
            body = rows[1 + len(second) :]
            row = body[place([each[0] for each in body], applicant[first], special_codes)]
            score += int(row[1 + place(rows[1][1:], applicant[second[0]], special_codes) if second else -1])
        _, grade, _, decision = bands[place([each[0] for each in bands], score)]
        yield score, grade, decision


@pytest.mark.parametrize("preparation", [{}, {"impute": "median"}])
def test_pencil_and_paper(tmp_path, preparation):
    random, rows = np.random.default_rng(0), 6000
    frame = pd.DataFrame(
        {
            "income": random.lognormal(10.5, 0.5, rows).round(-2),
            "late": random.choice([0, 1, 2, 3, -9], rows, p=[0.5, 0.2, 0.1, 0.1, 0.1]),
            "ratio": random.random(rows),
            "home": random.choice(["own", "rent", "free"], rows),
        }
    )
    renting = np.where(frame["home"] == "rent", 1, -0.5)
    risk = (
        -1.5
        - np.log(frame["income"] / 36_000)
        + 0.4 * frame["late"].clip(0)
        + renting * 3 * (frame["ratio"] - 0.3)
    )
    bad = (random.random(rows) < expit(risk + frame["ratio"])).astype(int)
    frame = frame.mask(random.random(frame.shape) < 0.05)
    columns = {
        "late": {
            "special_codes": [-9],
            "bins": [0, 2],
            "labels": ["never", "some", "often"],
            "place": {-9: 3},
        }
    }
    settings = {"models": {"scorecard": {"pairs": 1}}, "population_bad_rate": 0.1, "preparation": preparation}
    report = Reported(tmp_path, frame, bad, columns=columns, grades={"A": 580, "B": 520, "C": 0}, **settings)
    scorer, applicants = report.version.scorer, frame[:400].copy()
    applicants.loc[:9, "home"] = "boat"
    outcomes = scorer.outcomes(scorer.model.encode(applicants))
    grades, actions = np.array(list(scorer.policy.grades)), np.array(scorer.policy.actions)
    assert scorer.card.pairs
    assert list(by_hand(report.page.source, applicants, [-9])) == list(
        zip(outcomes.score, grades[outcomes.grade], actions[outcomes.decision], strict=True)
    )
    assert ["580 or more", "A"] in [cells[:2] for cells in report.page.rows]
