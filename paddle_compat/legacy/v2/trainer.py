"""The training loop: a reader of batches, a machine and an updater, with events in between."""

from __future__ import annotations

import contextlib
import logging
import weakref
from collections.abc import Callable, Generator, Iterable, Sized
from functools import partial
from itertools import islice
from typing import Any, cast

from paddle_compat._native import MAX_LAZY_ITEMS, Arguments
from paddle_compat.api.evaluator import Evaluator
from paddle_compat.api.machine import GradientMachine
from paddle_compat.api.updater import ParameterUpdater
from paddle_compat.base.checks import whole_number
from paddle_compat.base.interrupts import HeldInterrupt
from paddle_compat.config import messages
from paddle_compat.config.graph import Layers
from paddle_compat.constants import CREATE_MODE_NORMAL
from paddle_compat.feeding.decorators import items_of
from paddle_compat.feeding.feeder import Feeder
from paddle_compat.legacy.v2 import event
from paddle_compat.legacy.v2.data_feeder import DataFeeder, Feeding
from paddle_compat.legacy.v2.optimizer import Optimizer
from paddle_compat.legacy.v2.parameters import Parameters
from paddle_compat.legacy.v2.topology import Topology
from paddle_compat.nn.run import Run
from paddle_compat.training.costs import CostMeter
from paddle_compat.training.ranks import Ranks
from paddle_compat.training.saving.parameter_tar import File
from paddle_compat.training.scoring import Scorer
from paddle_compat.training.step import Step

__all__ = ["SGD"]

Reader = Callable[[], Iterable[Any]] | Feeder
Handler = Callable[[Any], object]

_END = object()
_MOST_EMPTY_PASSES = 10  # in a row

_log = logging.getLogger("paddle_compat")


class SGD:
    """Trains `parameters` to lower `cost`, with the rule `update_equation`.

    `extra_layers` are run too, for the evaluators on them. With `is_local=False` the gradients
    are added up over all MPI ranks.
    """

    def __init__(
        self,
        cost: Layers,
        parameters: Parameters,
        update_equation: Optimizer,
        extra_layers: Layers | None = None,
        is_local: bool = True,
        pserver_spec: str | None = None,
        use_etcd: bool = True,
    ) -> None:
        if not isinstance(parameters, Parameters):
            raise TypeError(f"parameters must come from parameters.create, not {parameters!r}")
        if not isinstance(update_equation, Optimizer):
            raise TypeError(f"update_equation must be a v2 optimizer, not {update_equation!r}")
        topology = Topology(cost, extra_layers)
        topology._follow_optimizer(update_equation._parameter_defaults)
        model = topology.proto()
        if parameters._is_from_tar:
            parameters._require_all(model)
        self._slots = topology.data_type()
        self._machine = GradientMachine.createFromConfigProto(
            model, CREATE_MODE_NORMAL, update_equation.enable_types()
        )
        self._machine.randParameters()
        parameters._warn_if_built_again(model)
        parameters.update_param_conf(model)
        parameters.append_gradient_machine(self._machine)

        self._parameters = parameters
        self._make_updater = partial(
            update_equation.create_updater, is_local, pserver_spec=pserver_spec, use_etcd=use_etcd
        )
        self._updater: ParameterUpdater | None = None
        self._costs = CostMeter(self._machine._network.device, refuse_nan=False)
        # Old programs reach for these.
        self.__gradient_machine__ = self._machine
        self.__parameters__ = parameters
        self.__topology__ = topology
        self.__topology_in_proto__ = model

    def get_topology_proto(self) -> messages.ModelConfig:
        return self.__topology_in_proto__

    def train(
        self,
        reader: Reader,
        num_passes: int = 1,
        event_handler: Handler | None = None,
        feeding: Feeding = None,
    ) -> None:
        """Train on the batches that `reader()` gives, in each of `num_passes` passes.

        An exception, also one from `event_handler`, leaves the parameters of the last whole step.
        So does Ctrl-C. `reader` may also be a `Feeder`.
        """
        if event_handler is not None and not callable(event_handler):
            raise TypeError(f"event_handler must be a function, not {event_handler!r}")
        _check_reader(reader)
        passes = whole_number("num_passes", num_passes, floats=True)
        feeder = DataFeeder(self._slots, feeding)
        handle, empty_passes = event_handler or _ignore, _EmptyPasses(passes)
        with HeldInterrupt() as held:
            self._take_parameters()
            updater = self._make_updater(passes)
            updater._take_charge(self._machine, lazy_costs=self._machine._network.device.is_gpu)
            self._updater = updater
            try:
                for pass_id in range(passes):
                    steps_before = updater._step.updates.clock.steps
                    evaluator = self._train_pass(pass_id, reader, feeder, handle, held)
                    empty_passes.check(pass_id, updater._step.updates.clock.steps - steps_before)
                    held.let_through(handle, event.EndPass(pass_id, evaluator, self._machine))
            except BaseException:
                updater._step.updates.discard_gradients()
                raise
            finally:
                self._machine.finish()

    def _take_parameters(self) -> None:
        """Go on from the current values, if another trainer has had them meanwhile."""
        if self._parameters._trained_by is not self._machine:
            self._parameters.append_gradient_machine(self._machine)

    def _train_pass(
        self, pass_id: int, reader: Reader, feeder: DataFeeder, handle: Handler, held: HeldInterrupt
    ) -> Evaluator:
        machine, updater = self._machine, cast(ParameterUpdater, self._updater)
        step, announce = updater._step, partial(held.let_through, handle)
        announce(event.BeginPass(pass_id))
        evaluator = machine.makeEvaluator()
        updater.startPass()
        with contextlib.closing(_batches(reader, held)) as batches:
            for batch_id, (size, batch) in enumerate(batches):
                announce(event.BeginIteration(pass_id, batch_id))
                self._take_parameters()
                args = feeder._slots_of(batch)
                with step.turn:
                    run = step.find_gradients(args, evaluator._metrics)
                    handle(event.EndForwardBackward(pass_id, batch_id, machine))
                    step.update(size)
                    cost = self._mean_cost(step, run, size)
                self._end_iteration(announce, pass_id, batch_id, cost, run)
                del run, cost  # the next batch reuses the run's memory
        step.check_costs()
        updater.finishPass()
        return evaluator

    def _mean_cost(self, step: Step, run: Run, size: int) -> float | Callable[[], float]:
        """A GPU is waited for only if a handler asks for the cost."""
        if not step.lazy_costs:
            return step.own_cost / size

        def read() -> float:
            step.check_costs()
            self._costs.add(run.outputs)
            return self._costs.take() / size

        return read

    def _end_iteration(
        self, announce: Handler, pass_id: int, batch_id: int, cost: Any, run: Run
    ) -> None:
        """Few handlers read the metrics of every batch, so they are computed on demand."""
        ended = event.EndIteration(
            pass_id, batch_id, cost, partial(self._evaluate, run), self._machine
        )
        reference = weakref.ref(ended)
        announce(ended)
        del ended
        if kept := reference():
            kept.metrics, kept.cost  # noqa: B018 (it then holds numbers, not the whole batch)

    def _evaluate(self, run: Run) -> Evaluator:
        evaluator = self._machine.makeEvaluator()
        evaluator._metrics.add(run)
        return evaluator

    def test(self, reader: Reader, feeding: Feeding = None) -> event.TestResult:
        """The mean cost and the metrics over the batches of `reader()`."""
        _check_reader(reader)
        feeder = DataFeeder(self._slots, feeding)
        scorer = Scorer(self._machine._network)
        with HeldInterrupt() as held, contextlib.closing(_batches(reader, held)) as batches:
            self._parameters._copy_to(self._machine)
            for size, batch in batches:
                scorer.add(size, feeder._slots_of(batch))
        scores = scorer.total(Ranks())
        if not scores.samples:
            raise ValueError("the test reader gave no samples")
        return event.TestResult(Evaluator(scores.evaluator), scores.mean_cost)

    def save_parameter_to_tar(self, f: File) -> None:
        """Write the parameter tar. With model averaging, it holds the averages."""
        if self._updater is None:
            return self._parameters.to_tar(f)
        with HeldInterrupt():
            self._updater.apply()
            try:
                self._parameters.to_tar(f)
            finally:
                self._updater.restore()


class _EmptyPasses:
    """Tells a reader that is used up from one that drops samples at random, and so at times all."""

    def __init__(self, passes: int) -> None:
        self._last = passes - 1
        self._since = 0  # the pass after the latest that had samples

    def check(self, pass_id: int, steps: int) -> None:
        if steps:
            self._since = pass_id + 1
            return
        never_restarted = pass_id == self._last and self._since <= 1
        if never_restarted or pass_id - self._since >= _MOST_EMPTY_PASSES:
            later = " or after it" if pass_id > self._since else ""
            raise ValueError(
                f"the reader gave no samples in pass {self._since}{later}. It must start afresh in "
                "each call, which `lambda: generator` does not; pass the generator function itself"
            )
        _log.warning("the reader gave no samples in pass %d, so nothing was learnt in it", pass_id)


def _ignore(happened: object) -> None:
    """The default event handler."""


def _check_reader(reader: object) -> None:
    if not (callable(reader) or isinstance(reader, Feeder)):
        raise TypeError(
            "reader must be a function that returns the batches, such as batch(samples, 100), "
            f"not a {type(reader).__name__}"
        )


def _listed(samples: Iterable[Any]) -> list[Any]:
    listed = list(islice(samples, MAX_LAZY_ITEMS + 1))
    if len(listed) > MAX_LAZY_ITEMS:
        raise ValueError(f"a batch without a length must end within {MAX_LAZY_ITEMS} samples")
    return listed


def _batches(reader: Reader, held: HeldInterrupt) -> Generator[tuple[int, Any], None, None]:
    """The batches that hold samples, with their sizes. Closing this closes the reader's."""
    source = iter(reader) if isinstance(reader, Feeder) else held.let_through(items_of, reader)
    try:
        while (batch := held.let_through(next, source, _END)) is not _END:
            if isinstance(batch, Arguments):
                size = batch.num_samples
            elif isinstance(reader, Feeder):
                raise TypeError('a trainer needs a Feeder with output="slots"')
            elif isinstance(batch, Iterable):
                samples: Any = (
                    batch if isinstance(batch, Sized) else held.let_through(_listed, batch)
                )
                size, batch = len(samples), samples
            else:
                raise TypeError(f"a reader must give lists of samples, not {batch!r}")
            if size:
                yield size, batch
    finally:
        if isinstance(source, Generator):
            source.close()
