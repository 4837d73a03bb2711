"""What all the figures share: colours, panels, axes, markers and files."""

import io
import math
import textwrap
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Bbox, BboxTransformTo, ScaledTranslation

from lab_data.errors import Refusal
from planner.problem.study import Study
from planner.report import pages, words
from planner.spec.quantity import Quantity
from planner.spec.rows import Array

WIDE, NARROW = 10.0, 4.2
"""Inches. At these widths the type stays legible on A4 and on a phone."""
INK, GREY, RED = "#1d2733", "#9aa5b1", "#c2410c"
COLOURS = ("#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#7f5539")
VERDICT_COLOURS = {
    "accepted": "#1b7f5c",
    "likely": "#7cc7a4",
    "possible": "#f2d68a",
    "rejected": "#e6e9ed",
}

_MARK = {"ls": "", "ms": 6, "mew": 0.8, "color": INK, "clip_on": False, "zorder": 3}
MARKS: dict[str, dict[str, Any]] = {
    "worked": _MARK | {"marker": "o", "mfc": COLOURS[0]},
    "in doubt": _MARK | {"marker": "o", "mfc": "white"},
    "missed": _MARK | {"marker": "X", "ms": 7, "mew": 0.4, "color": "white", "mfc": RED},
    "planned": _MARK | {"marker": "D", "mfc": "white"},
    "this": _MARK | {"marker": "*", "ms": 13, "mfc": "white"},
}
"""How a specimen is drawn, by how it fared."""

_LEFT, _RIGHT, _BELOW, _ABOVE = 0.72, 0.16, 0.5, 0.26
_LETTER, _LINE = 0.07, 0.2
_LEGEND = {"borderaxespad": 0, "handlelength": 1.4, "handletextpad": 0.4, "columnspacing": 1.1}
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "planner", "font.sans-serif": "DejaVu Sans"}
"""In an SVG, text stays text, and the same figure gives the same bytes."""
_RENDERING = threading.Lock()


class Board:
    """Panels from top to bottom, under one legend. All measures are in inches.

    The margins are fixed, because an automatic layout takes twice as long as the drawing.
    """

    def __init__(self, narrow: bool) -> None:
        self.narrow, self.width = narrow, NARROW if narrow else WIDE
        self.figure = figure = Figure()
        self._keys: dict[str, Line2D | Patch] = {}
        self._depth = 0.0
        # Places count from the top left corner, so they stay as the figure grows. At the end,
        # ``_shift`` moves them all down to make room for the legend.
        self._shift, corner = Affine2D(), ScaledTranslation(0, 1, BboxTransformTo(figure.bbox))
        self._inches = self._shift + figure.dpi_scale_trans + corner

    def strip(self, above: float, height: float) -> Axes:
        """Adds axes across the whole board, with this much room ``above`` them."""
        axes = self._axes(_LEFT, above, self.width - _LEFT - 0.2, height)
        self._depth += above + height + _BELOW
        return axes

    def panels(self, count: int, columns: int, height: float) -> list[Axes]:
        """Adds axes in rows of ``columns``, or on a narrow board each under the last."""
        columns = 1 if self.narrow else columns
        width, panels = self.width / columns, []
        for place in range(count):
            row, column = divmod(place, columns)
            size = width - _LEFT - _RIGHT, height - _ABOVE - _BELOW
            axes = self._axes(column * width + _LEFT, row * height + _ABOVE, *size)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="#eceff2")
            axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
            panels.append(axes)
        self._depth += math.ceil(count / columns) * height
        return panels

    def _axes(self, left: float, top: float, width: float, height: float) -> Axes:
        box = Bbox.from_bounds(left, -self._depth - top - height, width, height)
        axes = self.figure.add_axes((0, 0, 1, 1), axisbelow=True)
        axes.set_axes_locator(lambda *_: box.transformed(self._inches - self.figure.transFigure))
        # Fixed places for the title and the labels spare matplotlib the search for them.
        axes.set_title("", y=1)
        axes.xaxis.set_label_coords(0.5, -0.26 / height)
        axes.yaxis.set_label_coords(-0.52 / width, 0.5)
        axes.tick_params(labelsize=9)
        return axes

    def key(self, label: str, **style: Any) -> None:
        """An entry of the legend: a patch if it has a ``facecolor``, or else a line or marker."""
        if label not in self._keys:
            self._keys[label] = Patch(**style) if "facecolor" in style else Line2D([], [], **style)

    def plot(self, axes: Axes, label: str, *data: Any, **style: Any) -> None:
        """Draws a line or markers, and enters them in the legend."""
        axes.plot(*data, **style)
        self.key(label, **style)

    def wrapped(self, text: str, indent: float = _LEFT) -> list[str]:
        return textwrap.wrap(text, int((self.width - indent - 0.1) / _LETTER))

    def note(self, text: str) -> None:
        """Adds a sentence under all that is on the board so far."""
        for line in self.wrapped(text, 0.2):
            self._depth += _LINE
            place = 0.2, 0.05 - self._depth
            self.figure.text(*place, line, size=9, transform=self._inches, parse_math=False)

    def finish(self) -> Figure:
        """Puts the legend on top, and gives the figure its size."""
        widths = sorted((0.38 + _LETTER * len(label) for label in self._keys), reverse=True)
        columns = max(int((np.cumsum(widths) < self.width).sum()), 1)
        height = _LINE * math.ceil(len(widths) / columns) + 0.05
        self._shift.translate(0, -height)
        self.figure.set_size_inches(self.width, height + self._depth)
        style: dict[str, Any] = _LEGEND | {"loc": "upper center", "frameon": False, "fontsize": 9}
        legend = self.figure.legend(self._keys.values(), self._keys, ncols=columns, **style)
        for text in legend.get_texts():
            text.set_parse_math(False)
        return self.figure


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", y=1, pad=5, fontsize=10, parse_math=False)


def logarithmic(axes: Axes, which: str) -> None:
    """Makes the ``x`` or ``y`` axis logarithmic, with plain numbers. Call it once it has data."""
    getattr(axes, f"set_{which}scale")("log")
    axis: Axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high < 12 * low else (1, 3) if high < 100 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.5g}".replace("e+0", "e")))
    axis.set_minor_locator(NullLocator())


def input_axis(axes: Axes, which: str, study: Study, name: str, values: Array) -> None:
    """Suits the ``x`` or ``y`` axis to these values of an input, and names it."""
    axis: Axis = getattr(axes, f"{which}axis")
    choices = study.space.choices(name)
    room = 0.5 if choices else 0.0
    getattr(axes, f"set_{which}lim")(min(values) - room, max(values) + room)
    axis.set_label_text(words.titled(name, study))
    if choices:
        places = np.unique(values).astype(int)
        turned: dict[str, Any] = {"rotation": 90, "va": "center"} if which == "y" else {}
        names = [textwrap.fill(choices[place], 12) for place in places]
        axis.set_ticks(places, names, parse_math=False, size=8, **turned)
    elif study.space.is_log(name):
        logarithmic(axes, which)
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def bands(places: Array, reach: float) -> Array:
    """Three positions for each name of a choice: both ends of its band, and a gap.

    Nothing lies between two names, so no line may join them. ``banded`` gives the values.
    """
    return (places[:, None] + [-reach, reach, 0.5]).ravel()


def banded(values: Array, axis: int = 0) -> Array:
    tripled = values.repeat(3, axis)
    tripled.swapaxes(0, axis)[2::3] = np.nan
    return tripled


def scale(axes: Axes, which: str, quantity: Quantity, values: Iterable[float]) -> None:
    """Suits the ``x`` or ``y`` axis to these values of a quantity."""
    axis: Axis = getattr(axes, f"{which}axis")
    if quantity.yes_no:
        getattr(axes, f"set_{which}lim")(-0.05, 1.05)
        axis.set_ticks([0, 0.5, 1], ["no", "even", "yes"])
    elif spans_decades(values, quantity):
        logarithmic(axes, which)
    elif (absent := quantity.absent) is not None:
        named = FuncFormatter(lambda x, _: f"{x:g}" if x > absent else "none" * int(x == absent))
        axis.set_major_formatter(named)


def spans_decades(values: Iterable[float], quantity: Quantity) -> bool:
    """Whether these values of a quantity read better on a logarithmic axis."""
    finite = [value for value in values if math.isfinite(value)]
    return quantity.plausible[0] > 0 and bool(finite) and 0 < 15 * min(finite) < max(finite)


def render(figure: Figure, fmt: str) -> bytes:
    stream, undated = io.BytesIO(), {"CreationDate" if fmt == "pdf" else "Date": None}
    # Matplotlib's settings and font cache belong to the whole process.
    with _RENDERING, matplotlib.rc_context(_STYLE):
        figure.savefig(stream, format=fmt, dpi=130, metadata=undated)
    return stream.getvalue()


def save(figure: Figure, path: Path) -> None:
    """Writes the figure in the format that the path's ending names."""
    if (ending := path.suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise Refusal(f"A plot is saved as .png, .svg or .pdf, and not as {path.name}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(render(figure, ending[1:]))


@dataclass
class Plot:
    """A figure that is drawn only when it is looked at, and then only once."""

    name: str
    """Safe as a file's name."""
    title: str
    draw: Callable[[bool], Figure]
    """Takes whether the figure is to be narrow, for a phone."""
    _images: dict[tuple[str, bool], bytes] = field(default_factory=dict, repr=False)

    def image(self, fmt: str, narrow: bool = False) -> bytes:
        if (fmt, narrow) not in self._images:
            self._images[fmt, narrow] = render(self.draw(narrow), fmt)
        return self._images[fmt, narrow]

    def inline(self, narrow: bool = False) -> str:
        """An address that holds the image itself."""
        return pages.data_url(self.image("svg", narrow))
