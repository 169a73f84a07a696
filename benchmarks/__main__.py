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

from benchmarks.harness import Ratio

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
    options = parser.parse_args()
    if unknown := set(options.areas) - set(areas):
        parser.error(f"unknown area {', '.join(sorted(unknown))}")
    # Everything runs on one thread unless a benchmark asks for more.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    results = {}
    for area in options.areas or [area for area in areas if area not in _ON_REQUEST]:
        print(f"\n## {area}\n\n| Job | Peer | Our rate | Peer's | Ratio | Goal |")
        print("| --- | --- | ---: | ---: | ---: | ---: |", flush=True)
        results[area] = _measure_alone(area)
    if options.chart or not options.areas:
        from benchmarks.chart import draw

        path = options.chart or Path("build/speed.png")
        draw(results, path)
        print(f"\nThe chart is in {path}")


if __name__ == "__main__":
    main()
