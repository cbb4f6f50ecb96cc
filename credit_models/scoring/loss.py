"""What an account is expected to lose."""

import numpy as np

from credit_models.scoring.flags import add_flag

LGD_FLAG = "lgd_out_of_range"


def expected_loss(pd: np.ndarray, lgd: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """From 0 to PD times the exposure, or NaN where the LGD or the exposure is missing or infinite.

    An account in credit has nothing to lose, and a default loses no less than none of a debt and no more than all.
    """
    # Adding 0 turns a negative zero into the one that prints without a sign.
    return pd * np.where(np.isfinite(lgd), np.clip(lgd, 0, 1), np.nan) * at_risk(exposure) + 0.0


def at_risk(exposure: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(exposure), np.maximum(exposure, 0), np.nan)


def with_lgd_flag(flags: np.ndarray, lgd: np.ndarray) -> np.ndarray:
    """Mark the rows whose LGD is not a share, as happens when a column of them is in per cent."""
    add_flag(flags, (lgd < 0) | (lgd > 1), LGD_FLAG)
    return flags
