"""The geometry of the pages' charts, in percent of the plot, so that they stretch to any width with no script."""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_ops.model.overview import Point
from dq_ops.reporters.words import figure, percent


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    status: str
    hint: str


class Trend:
    """A number in each run, over the range that was expected of it. `points` has at least one value."""

    def __init__(self, points: Sequence[Point], is_rate: bool = False) -> None:
        self.points = points
        self.say = percent if is_rate else figure
        ends = [end for point in points for end in (point.value, point.low, point.high) if end is not None]
        self.low, self.high = (min(max(end, 0), 1) if is_rate else end for end in (min(ends), max(ends)))
        self.step = 100 / len(points)
        self.dots = [
            Dot(round((n + 0.5) * self.step, 2), self._y(point.value), point.status, self._hint(point))
            for n, point in enumerate(points)
            if point.value is not None
        ]

    def ends(self) -> list[str]:
        """The top and the bottom of the axis, with just enough digits to tell them apart."""
        ends = dict.fromkeys((self.high, self.low))
        if self.say is percent:
            return list(map(percent, ends))
        digits = next((n for n in range(3, 17) if figure(self.high, n) != figure(self.low, n)), 6)
        return [figure(end, digits) for end in ends]

    def _y(self, value: float) -> float:
        if self.high == self.low:
            return 50
        # Halved, so that the span of two huge numbers is still finite.
        return round(min(max((self.high / 2 - value / 2) / (self.high / 2 - self.low / 2), 0), 1) * 100, 1)

    def _hint(self, point: Point) -> str:
        ends = [f"{word} {self.say(end)}" for word, end in (("from", point.low), ("to", point.high)) if end is not None]
        return f"{point.partition}: {self.say(point.value)}" + (f", expected {' '.join(ends)}" if ends else "")

    @property
    def line(self) -> str:
        return " ".join(f"{dot.x},{dot.y}" for dot in self.dots)

    @property
    def band(self) -> str:
        """A bar for each run that had a band. An open end reaches the edge."""
        spans = (
            (n * self.step, 0 if p.high is None else self._y(p.high), 100 if p.low is None else self._y(p.low))
            for n, p in enumerate(self.points)
            if (p.low, p.high) != (None, None)
        )
        return "".join(f"M{x:.2f} {top}H{x + self.step:.2f}V{bottom}H{x:.2f}Z" for x, top, bottom in spans)
