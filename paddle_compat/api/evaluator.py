"""The legacy `Evaluator`: all the evaluators of a config as one."""

from __future__ import annotations

from paddle_compat.nn.metrics import Metrics


class Evaluator:
    """Made by `GradientMachine.makeEvaluator` and fed by `GradientMachine.eval`.

    Its sums stay on the device until a value is asked for. `repr` gives the form used in logs.
    """

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def __repr__(self) -> str:
        return str(self._metrics)

    def start(self) -> None:
        """Forget every batch so far."""
        self._metrics.reset()

    def finish(self) -> None:
        """Needs no work here: values can be asked for at any time."""

    def getNames(self) -> list[str]:
        """The names that `getValue` takes. One evaluator of the config may have several."""
        return [name for metric in self._metrics.members for name in metric.names()]

    def getValue(self, name: str) -> float:
        """One value, over all the batches since `start`."""
        for metric in self._metrics.members:
            if name in metric.names():
                return metric.values()[name]
        raise RuntimeError(f"no evaluator value {name!r}; there are: {', '.join(self.getNames())}")
