import pytest

from scorehouse.jobs.ingest.outcome_words import may_be_bad, outcome_meaning

POLICY = "Does not meet the credit policy. Status:"


@pytest.mark.parametrize(
    ("value", "bad", "meaning", "suspect"),
    [
        (POLICY + "Charged Off", "Charged Off", "bad", True),
        (POLICY + "Fully Paid", "Charged Off", "good", False),
        ("CHARGED_OFF", "Charged Off", "bad", True),
        ("Charged Off, then sold", "Charged Off", None, True),
        ("Charged off: paid in full", "Charged Off", None, True),
        ("Default", "Charged Off", None, True),
        ("Late (31-120 days)", "Charged Off", None, True),
        ("Not fully paid", "Charged Off", None, True),
        ("Non-performing", "Charged Off", None, True),
        ("Kredit gekündigt (alt)", "gekündigt", None, True),
        ("not in default", "default", "good", False),
        ("Not in default", "In default", "good", False),
        ("NonDefault", "Default", "good", False),
        ("nondefault", "Default", "good", False),
        ("Never late", "Late", "good", False),
        ("Not yet in default", "Default", None, True),
        ("Not late, but written off", "Late", None, True),
        ("Not: Default", "Default", None, False),
        ("No fraud", "Default", None, False),
        ("Paid", "Not paid", "good", False),
        ("Current", "Default", "undecided", False),
        ("Not yet repaid", "Default", None, False),
        ("Partly paid off", "Default", None, False),
        ("-1", "1", None, False),
        ("B+", "B", None, False),
        ("+", "-", None, False),
    ],
)
def test_what_a_value_says_of_itself(value, bad, meaning, suspect):
    assert (outcome_meaning(value, [bad]), may_be_bad(value, [bad])) == (meaning, suspect)
