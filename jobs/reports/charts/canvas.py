"""What all charts share: their style, their frame and the way into a page."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter

# Told apart with any colour vision, and in grey.
BLUE, ORANGE, GREEN, PURPLE, RED = "#1f5a96", "#d9730d", "#2a8c6f", "#7b5ea7", "#b3261e"
INK, GREY, PALE = "#1c2733", "#6b7785", "#c9d6e4"
SERIES = (BLUE, ORANGE, GREEN, PURPLE)
STATUS = {"ok": BLUE, "watch": ORANGE, "alert": RED}
# Sizes in inches. A page's text column is WIDE.
WIDE, HALF = 9.4, 4.6
_LONGEST_LABEL = 38
_STYLE: dict[Any, Any] = {
    # A dollar sign in a column's name is no formula.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "scorehouse",
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": GREY,
    "axes.edgecolor": PALE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=SERIES),
    "grid.color": "#e9eef4",
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.7,
    "lines.markersize": 4.5,
    "legend.frameon": False,
}
_Arguments = ParamSpec("_Arguments")


def chart(draw: Callable[_Arguments, Axes]) -> Callable[_Arguments, Markup]:
    """Turn a function that draws on axes into one that gives SVG. Matplotlib escapes the text in it."""

    @wraps(draw)
    def as_svg(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Markup:
        svg = io.StringIO()
        with matplotlib.rc_context({**matplotlib.rcParamsDefault, **_STYLE}), warnings.catch_warnings():
            # The browser sets the text, in fonts of its own.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = draw(*arguments, **options).get_figure(root=True)
            assert figure is not None
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        # Matplotlib numbers the groups of every chart alike, and a page may use an id only once.
        body = re.sub(r'<g id="[\w.]+"', "<g", svg.getvalue().partition("<svg")[2])
        return Markup(f'<svg role="img"{body}')

    return as_svg


def frame(
    width: float = HALF,
    height: float = 3.1,
    *,
    x: str = "",
    y: str = "",
    left: float = 0.68,
    right: float = 0.2,
    bottom: float = 0.5,
    top: float = 0.3,
    grid: str = "y",
) -> Axes:
    """Axes within margins in inches. Fixed margins spare the second pass that an automatic layout takes."""
    box = left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height
    axes = Figure((width, height), frameon=False).add_axes(box, xlabel=x, ylabel=y)
    axes.xaxis.grid("x" in grid)
    axes.yaxis.grid("y" in grid)
    return axes


def listing(names: Iterable[str], width: float = WIDE, x: str = "", row: float = 0.24) -> Axes:
    """Axes with a row per name, the first on top at 0."""
    labels = list(map(shortened, names))
    axes = frame(width, 0.8 + row * len(labels), x=x, left=margin_for(labels), grid="x")
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return axes


def legend(axes: Axes, *entries: Any) -> None:
    """In a line above the axes, where it hides nothing."""
    axes.legend(
        *entries,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=12,
        borderaxespad=0,
        columnspacing=1.1,
        handlelength=1.4,
        handletextpad=0.5,
    )


def in_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.4g}%"))


def shortened(name: str) -> str:
    """Long names lose their middle, since they often differ only at the end."""
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[1 - half :]}"


def margin_for(labels: Iterable[str]) -> float:
    return 0.25 + 0.075 * max(map(len, labels), default=0)
