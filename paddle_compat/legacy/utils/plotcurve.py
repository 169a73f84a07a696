"""Plots the scores in a training log, pass by pass: `python -m paddle.utils.plotcurve`."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from paddle_compat.datasets.source import Source
from paddle_compat.datasets.text import numbered_lines

__all__ = ["main", "plot_paddle_curve"]

_PASS = re.compile(r"\bPass=(\d+)")
_TEST = re.compile(r"\bTest samples=\d")
_NUMBER = r"([-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf))"


def _read_curves(keys: Sequence[str], lines: Iterable[str]) -> dict[str, dict[int, float]]:
    """For each key, and for "Test " and each key: its last value in each pass."""
    curves: dict[str, dict[int, float]] = {}
    current = 0
    for line in lines:
        if found := _PASS.search(line):
            current, prefix = int(found[1]), ""
        elif _TEST.search(line):
            prefix = "Test "
        else:
            continue
        for key in keys:
            name = "cost" if prefix and key == "AvgCost" else key  # what a test line calls it
            if value := re.search(f"{re.escape(name)}={_NUMBER}", line):
                curves.setdefault(prefix + key, {})[current] = float(value[1])
    return curves


def plot_paddle_curve(
    keys: Sequence[str],
    inputfile: Iterable[str],
    outputfile: Any,
    format: str = "png",
    show_fig: bool = False,
) -> None:
    """Draws `keys` (by default `AvgCost`) from the lines of a log, to a path or a binary file."""
    try:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator
    except ImportError:
        raise ImportError("plotting needs Matplotlib: pip install 'paddle-compat[demo]'") from None
    keys = keys or ["AvgCost"]
    curves = _read_curves(keys, inputfile)
    if missing := [key for key in keys if key not in curves and f"Test {key}" not in curves]:
        raise ValueError(f"no data to plot: no finished pass in the log has {', '.join(missing)}")
    if show_fig:
        from matplotlib import pyplot
    figure = pyplot.figure() if show_fig else Figure()
    axes = figure.subplots()
    for label, values in curves.items():
        axes.plot(list(values), list(values.values()), marker=".", label=label)
    axes.set_xlabel("pass")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    figure.savefig(outputfile, format=format.lstrip("."), bbox_inches="tight")
    if show_fig:
        pyplot.show()


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("python -m paddle.utils.plotcurve", description=__doc__)
    parser.add_argument("key", nargs="*", help="the scores to plot (default: AvgCost)")
    parser.add_argument("-i", "--input", help="the log (default: standard input)")
    parser.add_argument("-o", "--output", help="the picture (default: standard output)")
    parser.add_argument("--format", help="png, pdf, ps, eps or svg (default: as OUTPUT ends)")
    options = parser.parse_intermixed_args(argv)
    kind = options.format or os.path.splitext(options.output or "")[1] or "png"
    lines: Iterable[str] = (line.decode(errors="replace") for line in sys.stdin.buffer)
    if options.input:
        lines = (line for _, line in numbered_lines(Source.of(options.input)))
    picture = io.BytesIO()  # so that a failure leaves an earlier picture alone
    try:
        plot_paddle_curve(options.key, lines, picture, kind)
        write = Path(options.output).write_bytes if options.output else sys.stdout.buffer.write
        write(picture.getvalue())
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"plotcurve: error: {error}\n")


if __name__ == "__main__":
    main(sys.argv[1:])
