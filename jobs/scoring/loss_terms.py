"""The LGD and the exposure behind an expected loss, as Spark SQL."""

from itertools import accumulate

import sqlglot
from sqlglot import TokenType, exp

from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.warehouse.manifest import Manifest

_NESTING = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


def loss_terms(manifest: Manifest) -> dict[str, str]:
    """`lgd` and `exposure`, if the version has an expected loss. Apart, since two negatives make a positive."""
    product = manifest.loss_if_default
    if not product:
        return {}
    tokens = sqlglot.tokenize(product, read="spark")
    closing = list(accumulate(_NESTING.get(token.token_type, 0) for token in tokens)).index(0)
    terms = {"lgd": product[: tokens[closing].end + 1], "exposure": product[tokens[closing + 2].start :]}
    return {name: _without_codes(term, manifest) for name, term in terms.items()}


def _without_codes(term: str, manifest: Manifest) -> str:
    """A special code is no amount. In a longer expression, it is for the config to say what one means."""
    node = sqlglot.parse_one(term, read="spark").unnest()
    columns = {name_key(name): each for name, each in manifest.settings.get("columns", {}).items()}
    column = columns.get(name_key(node.name), {}) if isinstance(node, exp.Column) else {}
    codes = ", ".join(f"{float(code)!r}D" for code in column.get("special_codes", ()))
    return f"if({term} in ({codes}), null, {term})" if codes else term
