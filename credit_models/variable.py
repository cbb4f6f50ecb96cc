"""Bin one variable, to look at it in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from credit_models.woe import WoeTransformer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARE, _RATE = "#b8c4d1", "#b3261e"
_LONGEST_LABEL = 28


@dataclass(frozen=True, repr=False)
class BinnedVariable:
    name: str
    transformer: WoeTransformer

    @property
    def table(self) -> pd.DataFrame:
        """By bin: goods, bads, share, bad rate, WOE and IV. Of the empty bins, only ranges are shown."""
        table, bins = self.transformer.table(), self.transformer.counts_[0].bins
        shown = (table["share"] > 0) | table.index.isin(table.index[bins.ordinary])
        return table[shown].drop(columns="feature").set_index("bin")

    @property
    def iv(self) -> float:
        return float(self.table["iv"].sum())

    @property
    def bins(self) -> list[Any]:
        """The cuts or groups, as the option `bins` and the config take them."""
        bins = self.transformer.counts_[0].bins
        return [*bins.cuts, *([bins.feature.categories[code] for code in group] for group in bins.groups)]

    def transform(self, values: Any) -> pd.Series:
        """The WOE of each value."""
        values = pd.Series(values, name=self.name)
        return pd.Series(self.transformer.transform(values.to_frame())[:, 0], values.index, name=self.name)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each bin's share of the loans as a bar, and its bad rate as a point. A line joins the ranges."""
        from matplotlib import pyplot
        from matplotlib.ticker import PercentFormatter

        table, bins = self.table, self.transformer.counts_[0].bins
        ax = ax or pyplot.subplots(figsize=(8, 4.5), layout="constrained")[1]
        places, rates = np.arange(len(table)), ax.twinx()
        ax.bar(places, table["share"], color=_SHARE)
        ranges = table.index.isin(bins.labels[bins.ordinary]) & (not bins.feature.categorical)
        rates.plot(places[ranges], table["bad_rate"][ranges], color=_RATE)
        rates.plot(places, table["bad_rate"], "o", color=_RATE)
        rates.set_ylim(0, 1.1 * table["bad_rate"].max())
        labels = [
            each if len(each) <= _LONGEST_LABEL else f"{each[:_LONGEST_LABEL]}\u2026" for each in table.index
        ]
        ax.set_xticks(places, labels, rotation=30, ha="right", parse_math=False)
        ax.set_title(f"{self.name}: IV {self.iv:.3f}", parse_math=False)
        ax.set_ylabel("Share of loans")
        rates.set_ylabel("Bad rate", color=_RATE)
        for axes in (ax, rates):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        return ax

    def __repr__(self) -> str:
        return f"{self.name}: IV {self.iv:.3f}\n{self.table.round(4).to_string()}"

    def _repr_html_(self) -> str:
        return self.table.round(4).rename_axis(columns=f"{self.name}: IV {self.iv:.3f}").to_html()


def bin_variable(
    values: Any, y: Any, *, sample_weight: Any = None, special_codes: Sequence[float] = (), **binning: Any
) -> BinnedVariable:
    """`binning` takes a column's keys in the config, such as `bins`, `max_bins`, `trend`, `place` and `labels`."""
    if np.ndim(values) != 1:
        raise ValueError("bin_variable takes one column. For several, use WoeTransformer.")
    values = pd.Series(values)
    name = "x" if values.name is None else str(values.name)
    transformer = WoeTransformer(binning=binning, special_codes={name: special_codes})
    return BinnedVariable(name, transformer.fit(values.to_frame(name), y, sample_weight))
