"""Layout of the trend chart for one agent's versions. X coordinates are percentages, so the
chart fits any width without scaling its text."""

from dataclasses import dataclass
from itertools import pairwise

from kindgi_console.shapes.agreement import VersionTrend

MAX_CHART_VERSIONS = 8
_TOP, _HEIGHT, _LEFT = 12, 176, 12
_MAX_MOBILE_LABEL_CHARACTERS = 40


@dataclass
class ChartPoint:
    trend: VersionTrend
    x: str
    y: int
    low: int
    high: int
    label_y: int


class TrendChart:
    def __init__(self, versions: list[VersionTrend]) -> None:
        plottable = [(v, v["yesShare"] or 0, v["interval"]) for v in versions if v["interval"]]
        plotted = plottable[-MAX_CHART_VERSIONS:]
        self.is_partial = len(plotted) < len(plottable)
        self.grid = [(share, _compute_y_coordinate(share)) for share in (0, 0.25, 0.5, 0.75, 1)]
        max_label_length = max(
            (len(trend["subject"]["version"]) for trend, _, _ in plotted), default=0
        )
        labels_overlap = min(max_label_length, 10) * len(plotted) > _MAX_MOBILE_LABEL_CHARACTERS
        self.points = [
            ChartPoint(
                trend,
                x=f"{_LEFT + (100 - _LEFT) * (index + 0.5) / len(plotted):.1f}%",
                y=_compute_y_coordinate(share),
                low=_compute_y_coordinate(interval["low"]),
                high=_compute_y_coordinate(interval["high"]),
                # Labels that would overlap alternate between two lines.
                label_y=_compute_y_coordinate(0) + 20 + (16 if labels_overlap and index % 2 else 0),
            )
            for index, (trend, share, interval) in enumerate(plotted)
        ]
        self.steps = list(pairwise(self.points))
        self.height = max((point.label_y for point in self.points), default=0) + 8


def _compute_y_coordinate(share: float) -> int:
    return round(_TOP + _HEIGHT * (1 - share))
