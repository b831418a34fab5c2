"""Charts for the page and for papers. Each point's numbers are also in a table."""

from thinslice.report.charts.accuracy import MAX_KINDS, by_kind, headlines
from thinslice.report.charts.bias import sensitivity_and_bias
from thinslice.report.charts.curves import crowd_sizes, loss_curve
from thinslice.report.charts.drawing import Chart, Point, chart_of, finished, write_chart
from thinslice.report.charts.marks import COLOURS

__all__ = [
    "COLOURS",
    "MAX_KINDS",
    "Chart",
    "Point",
    "by_kind",
    "chart_of",
    "crowd_sizes",
    "finished",
    "headlines",
    "loss_curve",
    "sensitivity_and_bias",
    "write_chart",
]
