"""A version as a PMML 4.4 document, with its grade, decision and reasons as outputs."""

from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element, indent, tostring

from credit_models.scoring.reasons import REASON_COUNT
from credit_models.scoring.wording import Wording
from scorehouse.jobs.export.card import AppliedCard
from scorehouse.jobs.export.card_formulas import (
    TOTAL,
    Inputs,
    by_cell,
    points_stage,
    reason_stages,
    score_stage,
)
from scorehouse.jobs.export.formulas import Condition, Formula, Ladder, Stage, joined
from scorehouse.jobs.export.kinds import applied_model, title_of
from scorehouse.jobs.export.outcomes import (
    DECISION,
    GRADE,
    PD,
    SCORE,
    decision_stages,
    reason_place,
    rule_reason,
    unless_in_default,
    worded,
)
from scorehouse.jobs.export.pmml_inputs import Fields
from scorehouse.jobs.export.pmml_text import element, expression, predicate, typed
from scorehouse.jobs.export.points import reasons_by_cell
from scorehouse.jobs.export.table import needed_by, window_notes
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.wording import wording_of

_TARGET = "__prediction"


def version_pmml(version: ModelVersion) -> bytes:
    applied, manifest, wording = applied_model(version), version.manifest, wording_of(version)
    features, rules, policy = version.scorer.model.features_, manifest.rules, version.scorer.policy
    schema = needed_by(features, rules, manifest.inputs)
    fields, deciding = Fields(schema, features, rules), decision_stages(policy, rules, wording)
    results: dict[str, Formula] = {"pd": PD, "score": SCORE, "grade": GRADE, "decision": DECISION}
    functions, inputs = fields.letters.functions, fields.inputs
    if isinstance(applied, AppliedCard):
        stages = [points_stage(applied, inputs), *unless_in_default([score_stage(applied)], rules), *deciding]
        stages += reason_stages(applied, inputs, wording, bool(rules))
        for rank in range(REASON_COUNT):
            results[f"reason_{rank + 1}"] = worded(reason_place(rank), wording, range(len(wording.texts)))
        body = _characteristics(applied, inputs, wording)
        model = element("Scorecard", initialScore=applied.card.base, reasonCodeAlgorithm="pointsBelow")
    else:
        from scorehouse.jobs.export.pmml_trees import Safeguards, segmentation
        from scorehouse.jobs.export.tree_formulas import RAW, score_stages

        fields.formulas |= applied.encoded(inputs)
        guards = Safeguards(applied)
        stages = [
            Stage("learned", {RAW.name: guards.pd(TOTAL)}),
            *unless_in_default(score_stages(policy), rules),
            *deciding,
        ]
        results |= {"rule_reason": rule_reason(rules, wording)} if rules else {}
        # JPMML then adds up the trees in float32, as XGBoost does. Others pass over an attribute that starts so.
        model = element("MiningModel", **{"x-mathContext": "float"})
        body, functions = segmentation(applied), [*functions, *guards.functions]

    read = {name: kind != "numeric" for name, kind in schema.read.items()}
    derived = (
        element("DerivedField", expression(formula), name=name, **typed(name in fields.texts))
        for name, formula in fields.formulas.items()
    )
    active = (element("MiningField", name=name) for name in read)
    model.attrib |= {"modelName": manifest.version, "functionName": "regression"}
    model.append(element("MiningSchema", element("MiningField", name=_TARGET, usageType="target"), *active))
    model.append(element("Output", *_outputs(stages, results, list(schema.types))))
    model.extend([element("LocalTransformations", *derived), body])
    columns = (
        element("DataField", name=name, **typed(is_text))
        for name, is_text in (read | {_TARGET: False}).items()
    )
    document = element(
        "PMML",
        element(
            "Header",
            element("Application", name="Scorehouse"),
            description=" ".join([title_of(version), *window_notes(schema, manifest.inputs)]),
        ),
        element("DataDictionary", *columns),
        *[element("TransformationDictionary", *functions)] * bool(functions),
        model,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    # Trees nest so deep that indenting them would double the file.
    indent(document, " " if isinstance(applied, AppliedCard) else "")
    return bytes(tostring(document, "utf-8", xml_declaration=True)) + b"\n"


def _outputs(
    stages: Sequence[Stage], results: Mapping[str, Formula], columns: list[str]
) -> Iterator[Element]:
    yield element(
        "OutputField", name=TOTAL.name, feature="predictedValue", isFinalResult="false", **typed(False)
    )
    texts = {GRADE.name, DECISION.name}
    for name, formula in (each for stage in stages for each in stage.formulas.items()):
        if isinstance(formula, str) or (isinstance(formula, Ladder) and _gives_text(formula)):
            texts.add(name)
        kind = typed(name in texts)
        yield element(
            "OutputField",
            expression(formula),
            name=name,
            feature="transformedValue",
            isFinalResult="false",
            **kind,
        )
    for name, formula in results.items():
        kind = typed(name not in ("pd", "score")) | ({"dataType": "integer"} if name == "score" else {})
        # A document's inputs and outputs share their names.
        own = f"scorehouse_{name}" if name in columns else name
        yield element("OutputField", expression(formula), name=own, feature="transformedValue", **kind)


def _gives_text(formula: Ladder) -> bool:
    return any(isinstance(result, str) for _, result in formula.steps)


def _characteristics(applied: AppliedCard, inputs: Inputs, wording: Wording) -> Element:
    card, characteristics = applied.card, []
    for term, own in zip(card.terms, card.positions, strict=True):
        reasons = [wording.codes[at] or wording.texts[at] for at in reasons_by_cell(term, own, wording)]
        attributes = (
            element(
                "Attribute", predicate(condition), partialScore=term.points[cell], reasonCode=reasons[cell]
            )
            for condition, cell in _flattened(by_cell(applied, inputs, term, range(len(term.points))))
        )
        characteristics.append(
            element("Characteristic", *attributes, name=term.name, baselineScore=term.mean_points)
        )
    return element("Characteristics", *characteristics)


def _flattened(cells: Formula, given: Condition | None = None) -> Iterator[tuple[Condition | None, int]]:
    """The first attribute that holds counts, as a ladder's first step does."""
    if isinstance(cells, Ladder):
        for condition, below in [*cells.steps, (None, cells.otherwise)]:
            yield from _flattened(below, joined("and", given, condition))
    elif isinstance(cells, int):
        yield given, cells
