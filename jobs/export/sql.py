"""A version as one SELECT that gives the pipeline's scores, grades, decisions and reasons."""

from collections.abc import Sequence

from credit_models.features import Feature
from credit_models.scoring.reasons import REASON_COUNT
from scorehouse.jobs.export import reading
from scorehouse.jobs.export.card import AppliedCard
from scorehouse.jobs.export.card_formulas import (
    TOTAL,
    Inputs,
    points_stage,
    reason_stages,
    score_stage,
    total_points,
)
from scorehouse.jobs.export.formulas import Ref, Stage
from scorehouse.jobs.export.kinds import applied_model, title_of
from scorehouse.jobs.export.outcomes import (
    decision_stages,
    reason_place,
    rule_reason,
    rule_truth,
    unless_in_default,
    worded,
)
from scorehouse.jobs.export.sql_text import Script, on_one_line
from scorehouse.jobs.export.steps import Steps
from scorehouse.jobs.export.table import (
    Source,
    derive_columns,
    needed_by,
    read_columns,
    rule_condition,
    window_notes,
)
from scorehouse.jobs.expressions.dialects import Dialect, identifier, render
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.wording import wording_of


def version_sql(version: ModelVersion, dialect: Dialect, source: Source) -> str:
    applied, manifest, wording = applied_model(version), version.manifest, wording_of(version)
    features, rules, policy = version.scorer.model.features_, manifest.rules, version.scorer.policy
    schema, steps = needed_by(features, rules, manifest.inputs), Steps(dialect)
    read_columns(steps, schema, features, source)
    derived = derive_columns(steps, schema)
    reading_steps, truths = len(steps.definitions), [rule_truth(at).name for at in range(len(rules))]
    conditions = [rule_condition(steps, schema, rule) for rule in rules]
    if rules:
        tests = (f"CAST({test} AS INT) AS {name}" for test, name in zip(conditions, truths, strict=True))
        steps.add("rules", "*", *tests)
    _add_keys(steps, features, [KEY, *truths])

    script = Script(dialect, steps.last, [_rendered(each, steps) for each in steps.definitions])
    script.parts[0] = (
        "-- These steps read the table's values as Scorehouse reads a file's.\n" + script.parts[0]
    )
    if rules:
        script.parts[reading_steps] = "\n-- The rules' conditions.\n" + script.parts[reading_steps]
    logarithms = {name for name, term in (derived or {}).items() if term.kind == "logarithm"}
    inputs = Inputs({each.name: Ref(each.name) for each in features}, reading.folded, logarithms)
    deciding = decision_stages(policy, rules, wording)
    if isinstance(applied, AppliedCard):
        total = Stage("summed", {TOTAL.name: total_points(applied)}, "The base points, plus those above.")
        for stage in (
            points_stage(applied, inputs),
            total,
            *unless_in_default([score_stage(applied)], rules),
            *deciding,
        ):
            script.stage(stage)
        for stage in reason_stages(applied, inputs, wording, bool(rules)):
            script.stage(stage)
        # A join to a table of texts would take Spark minutes to plan.
        texts = [worded(reason_place(at), wording, range(len(wording.texts))) for at in range(REASON_COUNT)]
        reasons = [
            f"{script.formula(text, None if at else 2)} AS reason_{at + 1}" for at, text in enumerate(texts)
        ]
    else:
        from scorehouse.jobs.export.sql_trees import TreeSteps
        from scorehouse.jobs.export.tree_formulas import score_stages

        TreeSteps(script, applied, [KEY, *truths]).write(inputs)
        for stage in (*unless_in_default(score_stages(policy), rules), *deciding):
            script.stage(stage)
        reasons = [f"{script.formula(rule_reason(rules, wording))} AS rule_reason"] * bool(rules)

    outcomes = "__pd AS pd, CAST(__score AS INT) AS score, __grade AS grade, __decision AS decision"
    notes = [
        title_of(version),
        "Rows with a missing or repeated key, or with a value that cannot be read as its type, are left out.",
        "It stops with an error if the table leaves its decimal mark or a date format in doubt.",
        *window_notes(schema, manifest.inputs),
    ]
    if derived is None or any("AS_WRITTEN" in each for each in conditions):
        notes.append("Run it with spark.sql.ansi.enabled=false, as its expressions were.")
    select = ",\n  ".join([f"{KEY} AS account_id, {outcomes}", *reasons])
    heading = "".join(f"-- {note}\n" for note in notes)
    return f"{heading}WITH\n" + ",\n".join(script.parts) + f"\n\nSELECT {select}\nFROM {script.last}\n"


def _add_keys(steps: Steps, features: Sequence[Feature], kept: list[str]) -> None:
    """Leave the features alone, with each category in the form in which it is matched."""
    stripped, keyed = [], []
    for feature in features:
        column, keys = identifier(feature.name), list(map(reading.folded, feature.codes))
        stripped.append(f"{reading.stripped(column)} AS {column}" if feature.categorical else column)
        keyed.append(f"{reading.category_key(column, keys)} AS {column}" if feature.categorical else column)
    steps.add("stripped", *kept, *stripped)
    if keyed != stripped:
        steps.add("inputs", *kept, *keyed)


def _rendered(definition: str, steps: Steps) -> str:
    """On one line, but for the fragments that are copied as written."""
    marks = [f"\0{position}\0" for position in range(len(steps.written))]
    line = on_one_line(render(f"WITH {definition} SELECT 1", steps.dialect, marks))
    for mark, fragment in zip(marks, steps.written, strict=True):
        # The line break ends any comment in the fragment.
        line = line.replace(mark, f"{fragment}\n")
    return line.removeprefix("WITH ").removesuffix(" SELECT 1")
