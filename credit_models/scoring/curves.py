"""A scale's curve as a line of text, by which a points table carries it."""

from credit_models.scoring.policy import Scaling

CURVE_HEADING = "odds by score"


def curve_text(scaling: Scaling) -> str:
    return "; ".join(f"{score:.15g}: {odds:.15g}" for score, odds in scaling.curve)


def curve_in(text: str) -> tuple[tuple[float, float], ...]:
    """Raises `ValueError` unless it is as `curve_text` writes it."""
    return tuple((float(score), float(odds)) for score, odds in (each.split(":") for each in text.split(";")))
