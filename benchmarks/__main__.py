"""Prints every ratio, and draws the chart of the README."""

from __future__ import annotations

import argparse
import importlib
import logging
import multiprocessing
import os
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import Ratio, best_of_each_side

_NOT_AREAS = {
    "__main__",
    "chart",
    "gpu_models",
    "harness",
    "models",
    "rivals",
    "soak",
    "torch_models",
}
# It needs a card, so it runs only when it is named.
_ON_REQUEST = {"gpu"}


def _measure(area: str) -> list[Ratio]:
    """Prints each ratio at once, so that a later job's failure does not lose it."""
    logging.disable(logging.INFO)
    ratios = []
    for ratio in importlib.import_module(f"benchmarks.{area}").run():
        print(_row(ratio), flush=True)
        ratios.append(ratio)
    return ratios


def _measure_alone(area: str) -> list[Ratio]:
    """In a new process, so that one area's threads, flags and heap do not touch the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(importlib.import_module("benchmarks.__main__")._measure, area).result()


def _print_heading(area: str) -> None:
    print(f"\n## {area}\n\n| Job | Peer | Our rate | Peer's | Ratio | Goal |")
    print("| --- | --- | ---: | ---: | ---: | ---: |", flush=True)


def _row(ratio: Ratio) -> str:
    goal = "" if ratio.goal is None else f"{ratio.goal:g}"
    if ratio.goal is not None and ratio.value < ratio.goal:
        goal += " (missed)"
    cells = [ratio.job, ratio.peer, f"{ratio.ours:,.0f}", f"{ratio.theirs:,.0f}"]
    return f"| {' | '.join(cells)} | {ratio.value:.2f} | {goal} |"


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    areas = sorted({module.name for module in modules} - _NOT_AREAS)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of: {', '.join(areas)}")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="default: build/speed.png")
    parser.add_argument(
        "--runs", type=int, default=1, metavar="N", help="on a noisy host, keep the best of N runs"
    )
    options = parser.parse_args()
    if unknown := set(options.areas) - set(areas):
        parser.error(f"unknown area {', '.join(sorted(unknown))}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    # Everything runs on one thread unless a benchmark asks for more.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    chosen = options.areas or [area for area in areas if area not in _ON_REQUEST]
    runs: dict[str, list[list[Ratio]]] = {area: [] for area in chosen}
    for area in chosen * options.runs:  # An area's runs lie far apart, to outlast a slow spell.
        _print_heading(area)
        runs[area].append(_measure_alone(area))
    results = {area: best_of_each_side(own) for area, own in runs.items()}
    if options.runs > 1:
        print(f"\n# The best of {options.runs} runs")
        for area, ratios in results.items():
            _print_heading(area)
            print(*map(_row, ratios), sep="\n")
    if options.chart or not options.areas:
        from benchmarks.chart import draw

        path = options.chart or Path("build/speed.png")
        draw(results, path)
        print(f"\nThe chart is in {path}")


if __name__ == "__main__":
    main()
