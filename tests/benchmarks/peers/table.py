"""Each measure's median, and how many times better ours is than the best peer's."""

from statistics import median
from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    target: float
    higher_is_better: bool = False


MEASURES = {
    "page_cold": Measure("Review page visible, cold, ms", 8),
    "page_warm": Measure("Review page visible, warm, ms", 8),
    "otlp_intake": Measure("OTLP intake until readable, runs/s", 6, True),
    "json_intake": Measure("JSON import on one connection, runs/s", 2, True),
    "json_reconnecting": Measure("The same, reconnecting for each request", 2, True),
    "save": Measure("Save one, p50 ms", 1.2),
    "concurrent_saves": Measure("Saves/s, 8 clients", 1.2, True),
    "list": Measure("List 25, p50 ms", 4),
    "read": Measure("Read one run with its corrections, p50 ms", 3),
    "export": Measure("Export, rows/s", 2, True),
    "start": Measure("Start to first response, s", 2),
    "memory": Measure("Memory after load (PSS), MiB", 2),
    "size": Measure("Installed size, MiB", 3),
}


def format_table(results, own_title):
    """In Markdown. `results` has, by product and measure, the value of each trial."""
    rows = [["Measure", *results, "Against the best peer", "Target"]]
    for key, measure in MEASURES.items():
        values = {title: median(trials[key]) for title, trials in results.items() if key in trials}
        cells = [_format_number(values[title]) if title in values else "" for title in results]
        own_value, ratio, target = values.pop(own_title, None), "", f"{measure.target}x"
        if own_value and values:
            peers = values.values()
            speedup = own_value / max(peers) if measure.higher_is_better else min(peers) / own_value
            # Rounded down, so that a near miss does not read as the target.
            ratio = f"{int(speedup * 10) / 10}x"
            target += ", met" if speedup >= measure.target else ", missed"
        rows.append([measure.title, *cells, ratio, target])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |" for row in rows]
    for title, trials in results.items():
        if failed := sum(trials.get("failed_saves", ())):
            lines.append(f"\n{title} failed {failed} of its saves from 8 clients.")
    return "\n".join(lines)


def _format_number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
