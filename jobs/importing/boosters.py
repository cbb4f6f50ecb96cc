"""Read an XGBoost model, and restate it as a plain sum of trees for the log-odds of default."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from credit_models.boosting.layout import trees_of
from credit_models.imported.trees import ImportedTrees
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.importing.outside import Options, Outside
from scorehouse.jobs.importing.wiring import Input, Wiring, input_names

_OBJECTIVES = ("binary:logistic", "reg:logistic", "binary:logitraw")
_CATEGORY_KEYS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_LARGEST = float(np.finfo(np.float32).max)
Json = dict[str, Any]


def read_booster(content: bytes, config: Config, options: Options) -> Outside:
    saved, notes = _as_xgboost_saves_it(content), list[str]()
    learner = saved["learner"]
    _require_supported(learner)
    if options.bad_class not in (None, "0", "1"):
        raise UsageError(f"--bad-class: an XGBoost model's classes are 0 and 1, not {options.bad_class!r}.")
    model = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])["model"]
    width = int(learner["learner_model_param"]["num_feature"])
    names = input_names(config, learner.get("feature_names", []), width, options)
    booster = _plain(saved, model, -1 if options.bad_class == "0" else 1, options.trees, notes)
    splits = list(_splits(booster, width))
    coded = {column for column, threshold in splits if threshold is None}
    coded |= {column for column, kind in enumerate(learner.get("feature_types", [])) if kind == "c"}
    inputs = [
        Input(name, "code", _categories(model, column, name)) if column in coded else Input(name)
        for column, name in enumerate(names)
    ]
    wiring = Wiring(config, inputs)

    def bind(training: TrainingSet, history: np.ndarray) -> ImportedTrees:
        trees = ImportedTrees.of(booster, wiring.wires(training.features, history, notes))
        thresholds = defaultdict(set)
        for column, threshold in splits:
            if threshold is not None and trees.wires_[column].table is None:
                thresholds[trees.wires_[column].position].add(threshold)
        for position, own in thresholds.items():
            _require_same_units(training.features[position].name, np.array([*own]), history[:, position])
        return trees.fit_encoded(training)

    notes.append("Reasons are ranked by exact TreeSHAP values.")
    return Outside("imported_xgboost", wiring.known, bind, notes)


def _as_xgboost_saves_it(content: bytes) -> Json:
    """XGBoost reads its own older and binary formats, and writes today's."""
    import xgboost

    try:
        with xgboost.config_context(verbosity=0):
            return dict(json.loads(xgboost.Booster(model_file=bytearray(content)).save_raw("json")))
    except (xgboost.core.XGBoostError, ValueError) as error:
        raise UsageError("XGBoost cannot read the file. Save the model again with `save_model`.") from error


def _require_supported(learner: Json) -> None:
    if (objective := learner["objective"]["name"]) not in _OBJECTIVES:
        raise UsageError(
            f"The model's objective is {objective}, which gives no one probability of default. "
            f"The objectives that can be imported are {', '.join(_OBJECTIVES)}."
        )
    if (name := learner["gradient_booster"]["name"]) not in ("gbtree", "dart"):
        raise UsageError(f"The model's booster is {name}; only gbtree and dart can be imported.")
    if (targets := int(learner["learner_model_param"].get("num_target", 1))) > 1:
        raise UsageError(f"The model predicts {targets} targets, and only one can be imported.")


def _plain(saved: Json, model: Json, sign: int, which: str | None, notes: list[str]) -> Json:
    """Without names, stored categories, dropout or the trees that early stopping discarded."""
    learner, trees = saved["learner"], model["trees"]
    attributes = learner.get("attributes", {})
    if (best := attributes.get("best_iteration")) is not None and which != "all":
        starts = model["iteration_indptr"]
        trees = trees[: starts[min(int(best) + 1, len(starts) - 1)]]
        sizes = f"{len(trees)} of its {len(model['trees'])} trees"
        if len(trees) < len(model["trees"]):
            if not which and "scikit_learn" not in attributes:
                raise UsageError(
                    f"The model stopped early, and was best with {sizes}. `Booster.predict` uses them all unless "
                    "told otherwise. Say how yours is used, with --trees best or --trees all."
                )
            notes.append(f"It stopped early, so {sizes} score, as in XGBClassifier.")
    if not any(tree["left_children"][0] >= 0 for tree in trees):
        raise UsageError("The model has no split, so it gives everyone the same PD.")
    weights = learner["gradient_booster"].get("weight_drop", [1.0] * len(trees))
    base = float(np.ravel(json.loads(learner["learner_model_param"]["base_score"]))[0])
    base = float(expit(base)) if learner["objective"]["name"] == "binary:logitraw" else base
    forest = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": list(range(len(trees) + 1)),
        "tree_info": [0] * len(trees),
        "trees": [_scaled(tree, sign * weight) for tree, weight in zip(trees, weights, strict=False)],
    }
    return {
        "learner": {
            "attributes": {},
            "feature_names": [],
            "feature_types": [],
            "gradient_booster": {"name": "gbtree", "model": forest},
            "learner_model_param": learner["learner_model_param"]
            | {"base_score": f"[{base if sign > 0 else 1 - base:.9E}]"},
            "objective": {"name": "binary:logistic", "reg_loss_param": {"scale_pos_weight": "1"}},
        },
        "version": saved["version"],
    }


def _scaled(tree: Json, weight: float) -> Json:
    """With its leaves times `weight`, and with no number that JSON cannot hold."""
    numbers = np.array(tree["split_conditions"], np.float64)
    numbers[np.array(tree["left_children"]) < 0] *= weight
    finite = {
        name: np.nan_to_num(np.array(values, np.float64), posinf=_LARGEST, neginf=-_LARGEST).tolist()
        for name, values in (
            ("split_conditions", numbers),
            *((name, tree[name]) for name in ("base_weights", "loss_changes", "sum_hessian")),
        )
    }
    return {name: [] for name in _CATEGORY_KEYS} | tree | finite


def _splits(booster: Json, width: int) -> Iterator[tuple[int, float | None]]:
    """Each split's column, and its threshold unless it is categorical. The kernels trust what passes here."""
    for number, tree in enumerate(trees_of(booster)):
        nodes, categorical, size = [0], set(tree["categories_nodes"]), len(tree["left_children"])
        for node in nodes:
            if tree["left_children"][node] < 0:
                continue
            column, children = (
                tree["split_indices"][node],
                [tree[f"{way}_children"][node] for way in ("left", "right")],
            )
            nodes += children
            sound = 0 <= column < width and all(0 < child < size for child in children) and len(nodes) <= size
            if not sound or tree["sum_hessian"][node] <= 0:
                raise UsageError(
                    f"Tree {number} of the model is damaged. Save the model again with `save_model`."
                )
            yield column, None if node in categorical else tree["split_conditions"][node]


def _categories(model: Json, column: int, name: str) -> tuple[str, ...]:
    """In the order of their codes."""
    stored: Json = [*model.get("cats", {}).get("enc", []), *[{}] * (column + 1)][column]
    if not stored.get("values"):
        raise UsageError(
            f"The model splits on the codes of {name!r}, but the file does not say which category has which code. "
            "Train it on a data frame with XGBoost 3.1 or later, which stores them."
        )
    if "offsets" not in stored:
        return tuple(map(str, stored["values"]))
    text = bytes(value % 256 for value in stored["values"])
    if not text.isascii():
        raise UsageError(
            f"The categories of {name!r} have letters beyond ASCII, which XGBoost stores cut short, so their codes "
            "cannot be told. Train the model on indicators from `pandas.get_dummies`, or on plain letters."
        )
    return tuple(text[start:end].decode() for start, end in pairwise(stored["offsets"]))


def _require_same_units(name: str, thresholds: np.ndarray, column: np.ndarray) -> None:
    """Trees split among the values that they were trained on, so most splits must fall among the history's."""
    held = column[~np.isnan(column)]
    if len(thresholds) < 4 or len(np.unique(held)) < 4:
        return
    parts = np.searchsorted(np.sort(held).astype(np.float32), thresholds)
    if len(np.unique(parts)) <= 2 and np.isin(parts, (0, (held <= 0).sum(), len(held))).all():
        raise DataRefused(
            f"The model splits {name!r} from {thresholds.min():g} to {thresholds.max():g}, but its values run "
            f"from {held.min():g} to {held.max():g}, so it was trained on other units. Scorehouse reads 12% as 0.12. "
            "Derive a column in the model's units, and name it with --columns."
        )
