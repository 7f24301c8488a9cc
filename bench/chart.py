"""Draws the README's chart from the JSON that run.py writes."""

import json
from pathlib import Path

OURS, THEIRS, INK = "#1f77b4", "#9aa0a6", "#202124"

# The row and side of each bar, from the top.
BARS = {
    "Headrace, two batches in flight": ("train-8x2", "headrace"),
    "Headrace": ("train-8", "headrace"),
    "DALI": ("dali", "peer"),
    "nvJPEG, decoding only": ("train-8", "peer"),
    "CV-CUDA with nvImageCodec": ("cvcuda", "peer"),
}


def draw(results: Path, picture: Path) -> None:
    """Leaves out the bars that were not measured, and writes nothing where none was."""
    measured = json.loads(results.read_text())
    sides = {label: measured["rows"].get(row, {}).get(side, {}) for label, (row, side) in BARS.items()}
    rates = {label: side["images_per_second"] for label, side in sides.items() if "images_per_second" in side}
    if not rates:
        return
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure((7.5, 0.9 + 0.36 * len(rates)), layout="constrained")
    axes = figure.subplots()
    colours = [OURS if BARS[label][1] == "headrace" else THEIRS for label in rates]
    bars = axes.barh(list(rates), list(rates.values()), color=colours)
    axes.bar_label(bars, [f"{round(rate, -2):,.0f}" for rate in rates.values()], padding=4, color=INK)
    axes.set(xticks=[], xlim=(0, 1.12 * max(rates.values())), frame_on=False)
    axes.invert_yaxis()
    axes.tick_params(length=0, labelcolor=INK)
    figure.suptitle(f"ImageNet training recipe, images per second, {measured['hardware']}", color=INK)
    # The same figures then give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        figure.savefig(picture, metadata={"Date": None})
