"""The table of model kinds. Modules load on demand, so a scoring worker imports only its own kind."""

from difflib import get_close_matches
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from credit_models.estimator import CreditModel

KINDS = {
    "scorecard": "credit_models.scorecard.model:Scorecard",
    "xgboost": "credit_models.boosting.model:BoostedTrees",
    "sm_xgboost": "credit_models.boosting.resampled:ResampledBoostedTrees",
    "naive_bayes": "credit_models.bayes.networks:NaiveBayes",
    "tan": "credit_models.bayes.networks:TreeAugmentedBayes",
    "tamn": "credit_models.bayes.networks:MultiNetBayes",
    "fan": "credit_models.bayes.networks:ForestAugmentedBayes",
    "lda_nb": "credit_models.bayes.discriminant:LinearDiscriminantBayes",
    "kda_nb": "credit_models.bayes.kernel_discriminant:KernelDiscriminantBayes",
    "fuzzy_bayes": "credit_models.fuzzy.model:FuzzyBayes",
    "chaid": "credit_models.chaid.model:Chaid",
    "chaid_nn": "credit_models.chaid.network:ChaidNetwork",
}
# No config trains one of these by name.
_OTHERS = [
    "credit_models.preparation.model:Prepared",
    "credit_models.imported.trees:ImportedTrees",
    "credit_models.imported.graph:OnnxModel",
]


def model_class(kind: str) -> "type[CreditModel]":
    if kind not in KINDS:
        hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(kind, KINDS, n=1))
        raise ValueError(f"There is no model kind {kind!r}.{hint} The kinds are {', '.join(KINDS)}.")
    return resolve_name(KINDS[kind])


def load_model(saved: dict[str, Any]) -> "CreditModel":
    """The model that `to_dict` saved. Only the classes listed here can be named by a saved file."""
    paths = {path.partition(":")[2]: path for path in [*KINDS.values(), *_OTHERS]}
    return resolve_name(paths[saved["estimator"]]).from_dict(saved)
