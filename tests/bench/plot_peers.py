"""Draws error against time from the output of `theo-bench peers`.

theo-bench peers > peers.json
python tests/bench/plot_peers.py peers.json docs/images/error-against-time.png
"""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

FAMILIES = {"theo": "#c2410c", "QuantLib QdFp": "#1d4ed8", "QuantLib grid": "#4b5563"}
PANELS = {"no_dividends": "No dividends", "four_dividends": "Four cash dividends"}


def draw_panel(axes: Axes, title: str, points: list[dict[str, Any]]) -> None:
    for family, colour in FAMILIES.items():
        members = [point for point in points if point["method"].startswith(family)]
        if not members:
            continue
        times = [point["us"] for point in members]
        errors = [point["rms_error"] for point in members]
        axes.loglog(times, errors, "o-", color=colour, label=family)
        for point, place in zip(members, zip(times, errors, strict=True), strict=True):
            label = point["method"].removeprefix(family).strip()
            axes.annotate(label, place, (6, 4), textcoords="offset points", fontsize=8)
    axes.set(title=title, xlabel="µs per option, one core")
    axes.margins(x=0.25, y=0.15)
    axes.grid(alpha=0.3)
    axes.legend()


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws error against time.")
    parser.add_argument("figures", type=Path, help="the JSON that theo-bench printed")
    parser.add_argument("picture", type=Path, help="the image to write")
    arguments = parser.parse_args()
    peers = json.loads(arguments.figures.read_text())["peers"]

    figure, panels = plt.subplots(1, 2, figsize=(10, 4.2), sharey=True, layout="constrained")
    for axes, (key, title) in zip(panels, PANELS.items(), strict=True):
        draw_panel(axes, title, peers[key]["points"])
    panels[0].set_ylabel("RMS error on a spot of 100")
    figure.suptitle(f"American puts, {peers['instruction_set']}, QuantLib {peers['quantlib']}")
    figure.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
