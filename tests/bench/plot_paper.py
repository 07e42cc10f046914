"""Draws the charts of docs/paper.md, and fills in its tables, from `theo-bench paper`.

theo-bench paper > paper.json
python tests/bench/plot_paper.py paper.json docs
"""

import argparse
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Record = dict[str, Any]

# Each timing's name, colour and line.
TIMINGS = {
    "gpu_us": ("GPU", "#c2410c", "o-"),
    "one_thread_us": ("one thread", "#1d4ed8", "o-"),
    "warm_tbb_us": ("warm TBB", "#15803d", "o-"),
    "cold_tbb_us": ("cold TBB", "#7e22ce", "o-"),
    "paper_gpu_us": ("the paper's GTX 580", "#c2410c", ":"),
    "paper_one_thread_us": ("the paper's i7-2600 thread", "#1d4ed8", ":"),
}
ARITHMETICS = {"float": ("float", "#1d4ed8"), "fast_math": ("fast math", "#c2410c")}


def draw_timings(axes: Axes, rows: list[Record], key: str, title: str, label: str) -> None:
    for timing, (name, colour, line) in TIMINGS.items():
        if timing in rows[0]:
            places, times = [row[key] for row in rows], [row[timing] for row in rows]
            axes.loglog(places, times, line, color=colour, label=name, markersize=3)
    axes.set(title=title, xlabel=label)
    axes.grid(alpha=0.3)


def times_chart(paper: Record) -> Figure:
    figure, (one, ten, grid) = plt.subplots(1, 3, figsize=(11, 4.2), layout="constrained")
    draw_timings(one, paper["one_group"], "options_per_group", "One group", "options")
    draw_timings(ten, paper["ten_groups"], "options_per_group", "Ten groups", "options in each")
    draw_timings(grid, paper["grid_sizes"], "price_steps", "1,000 options", "price steps")
    one.set_ylabel("µs, host to host")
    figure.legend(*one.get_legend_handles_labels(), loc="outside lower center", ncols=len(TIMINGS))
    return figure


def auto_choice(cell: Record) -> str:
    return {0: "CPU", cell["groups"]: "GPU"}.get(cell["auto_groups_on_gpu"], "both")


def crossover_chart(paper: Record) -> Figure:
    cells = {(cell["groups"], cell["options_per_group"]): cell for cell in paper["crossover"]}
    counts = sorted({count for count, _ in cells})
    sizes = sorted({size for _, size in cells})
    figure, axes = plt.subplots(figsize=(8, 4.6), layout="constrained")
    shades = [[0.0] * len(sizes) for _ in counts]
    for (count, size), cell in cells.items():
        row, column = counts.index(count), sizes.index(size)
        ratio = cell["cpu_us"] / cell["gpu_us"]
        shades[row][column] = math.log2(ratio)
        axes.text(column, row, f"{ratio:.1f}\n{auto_choice(cell)}", ha="center", va="center")
    axes.imshow(shades, cmap="RdBu_r", vmin=-6, vmax=6, origin="lower", aspect="auto")
    axes.set_xticks(range(len(sizes)), map(str, sizes))
    axes.set_yticks(range(len(counts)), map(str, counts))
    axes.set(xlabel="options in each group", ylabel="groups")
    axes.set_title("The CPU's time over the GPU's, and where --backend auto solved")
    return figure


def errors_chart(paper: Record) -> Figure:
    runs = paper["price_errors"]
    figure, (whole, *parts) = plt.subplots(
        1, 1 + len(runs), figsize=(11, 3.6), layout="constrained"
    )
    rows = runs[0]["by_spot"]
    spots = [row["spot"] for row in rows]
    whole.plot(spots, [row["double"] for row in rows], color="#9ca3af", lw=5, label="double")
    whole.set_title(f"Less the closed form, {runs[0]['time_steps']} steps")
    for (key, (name, colour)), line in zip(ARITHMETICS.items(), ["-", "--"], strict=True):
        whole.plot(spots, [row[key] for row in rows], line, color=colour, label=name)
        for axes, run in zip(parts, runs, strict=True):
            axes.plot(spots, [row[key] - row["double"] for row in run["by_spot"]], color=colour)
            axes.set_title(f"Less double, {run['time_steps']} steps")
            axes.ticklabel_format(axis="y", scilimits=(0, 0))
    whole.legend()
    for axes in (whole, *parts):
        axes.set_xlabel("spot")
        axes.grid(alpha=0.3)
    return figure


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def timing_table(rows: list[Record], key: str, label: str) -> str:
    return table(
        [label, *(f"{row[key]:,}" for row in rows)],
        (
            [name, *(number(row[timing]) for row in rows)]
            for timing, (name, _, _) in TIMINGS.items()
            if timing in rows[0]
        ),
    )


def crossover_summary(paper: Record) -> str:
    cells = paper["crossover"]
    losses = sorted(cell["auto_us"] / min(cell["gpu_us"], cell["cpu_us"]) for cell in cells)
    # Where auto took the slower backend alone, how much slower that one is.
    misses = [
        cell[f"{auto_choice(cell).lower()}_us"] / min(cell["gpu_us"], cell["cpu_us"])
        for cell in cells
        if auto_choice(cell) == ("CPU" if cell["gpu_us"] < cell["cpu_us"] else "GPU")
    ]
    verdict = f"{len(misses)} of {len(cells)}"
    if misses:
        verdict += f", by a factor of {max(misses):.2f} at most"
    return table(
        ["`--backend auto`", "in this run"],
        [
            ["options in a lone batch from which it takes the GPU", paper["auto_takes_gpu"]],
            ["cells in which it took the slower backend", verdict],
            ["its time over the faster backend's, median", f"{losses[len(losses) // 2]:.2f}"],
            ["the same, worst", f"{losses[-1]:.2f}"],
        ],
    )


def error_table(paper: Record) -> str:
    def worst(errors: Iterable[float]) -> str:
        return f"{max(map(abs, errors)):.1e}".replace("e-0", "e-")

    return table(
        ["time steps", "double less the closed form", "float less double", "fast math less double"],
        (
            [
                str(run["time_steps"]),
                worst(row["double"] for row in run["by_spot"]),
                *(worst(row[key] - row["double"] for row in run["by_spot"]) for key in ARITHMETICS),
            ]
            for run in paper["price_errors"]
        ),
    )


def blocks(figures: Record) -> dict[str, str]:
    paper = figures["paper"]
    processor = f"{figures['processor']}, {paper['instruction_set']}, {paper['threads']} threads"
    return {
        "hardware": table(["GPU", "CPU"], [[paper["card"], processor]]),
        "one-group": timing_table(paper["one_group"], "options_per_group", "options"),
        "ten-groups": timing_table(paper["ten_groups"], "options_per_group", "options in each"),
        "grid-sizes": timing_table(paper["grid_sizes"], "price_steps", "price steps"),
        "crossover": crossover_summary(paper),
        "errors": error_table(paper),
    }


def fill(page: str, name: str, block: str) -> str:
    """Replaces what stands between <!-- name --> and <!-- end -->."""
    pattern = f"(<!-- {name} -->\n).*?(<!-- end -->)"
    page, count = re.subn(pattern, lambda m: f"{m[1]}{block}\n\n{m[2]}", page, flags=re.DOTALL)
    if count != 1:
        raise SystemExit(f"paper.md must have one block named {name}, and has {count}")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description="Refreshes paper.md and its charts.")
    parser.add_argument("figures", type=Path, help="the JSON that theo-bench printed")
    parser.add_argument("docs", type=Path, help="the folder that holds paper.md and images/")
    arguments = parser.parse_args()
    figures = json.loads(arguments.figures.read_text())
    paper = figures.get("paper", {"skipped": "it was not run"})
    if problem := paper.get("skipped") or paper.get("error"):
        raise SystemExit(f"{arguments.figures} has no figures of `theo-bench paper`: {problem}")

    page = (arguments.docs / "paper.md").read_text()
    for name, block in blocks(figures).items():
        page = fill(page, name, block)
    (arguments.docs / "paper.md").write_text(page)
    charts = {"times": times_chart, "crossover": crossover_chart, "errors": errors_chart}
    for name, chart in charts.items():
        chart(paper).savefig(arguments.docs / "images" / f"paper-{name}.png", dpi=80)


if __name__ == "__main__":
    main()
