"""What an account is expected to lose."""

import numpy as np

LGD_FLAG = "lgd_out_of_range"


def expected_loss(pd: np.ndarray, lgd: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """From 0 to PD times the exposure, or NaN where the LGD or the exposure is missing or infinite.

    An account in credit has nothing to lose, and a default loses no less than none of a debt and no more than all.
    """
    known = np.isfinite(lgd) & np.isfinite(exposure)
    # Adding 0 turns a negative zero into the one that prints without a sign.
    return pd * np.clip(lgd, 0, 1) * np.where(known, np.maximum(exposure, 0), np.nan) + 0.0


def with_lgd_flag(flags: np.ndarray, lgd: np.ndarray) -> np.ndarray:
    """Mark the rows whose LGD is not a share, as happens when a column of them is in per cent."""
    outside = np.flatnonzero((lgd < 0) | (lgd > 1))
    flags[outside] = [f"{others};{LGD_FLAG}" if others else LGD_FLAG for others in flags[outside]]
    return flags
