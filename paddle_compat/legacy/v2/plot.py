"""Learning curves, drawn from an event handler."""

from __future__ import annotations

import importlib
import os
from typing import Any

from paddle_compat.errors import UnsupportError

__all__ = ["Ploter"]


class Ploter:
    """One curve for each title. `DISABLE_PLOT=True` in the environment turns drawing off."""

    def __init__(self, *titles: str) -> None:
        self._curves: dict[str, list[tuple[float, float]]] = {title: [] for title in titles}

    def append(self, title: str, step: float, value: float) -> None:
        if title not in self._curves:
            raise ValueError(f"there is no curve {title!r}; there are: {', '.join(self._curves)}")
        self._curves[title].append((step, value))

    def reset(self) -> None:
        for points in self._curves.values():
            points.clear()

    def plot(self, path: str | os.PathLike[str] | None = None) -> None:
        """Save the picture to `path`, or else show it in the notebook."""
        if os.environ.get("DISABLE_PLOT") == "True":
            return
        try:
            if path is None:
                display = importlib.import_module("IPython.display")

                display.clear_output(wait=True)
                display.display(self._figure())
            else:
                self._figure().savefig(path)
        except ImportError as error:
            raise UnsupportError(
                f"Ploter.plot needs the package {error.name}; install it, or set DISABLE_PLOT=True"
            ) from error

    def _figure(self) -> Any:
        from matplotlib.figure import Figure

        figure = Figure()
        axes = figure.subplots()
        for title, points in self._curves.items():
            if points:
                axes.plot(*zip(*points, strict=True), label=title)
        if axes.lines:
            axes.legend(loc="upper left")
        return figure
