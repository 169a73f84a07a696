"""Records a network's run once for each shape of batch, and replays it for the later ones.

Only batches of dense values and ids have a shape that settles all the work. Those with sequences
or sparse rows run as Python, and so does any work that `devices.plans` finds to depend on the data.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from paddle_compat._native import Storage
from paddle_compat.devices import plans
from paddle_compat.devices.base import Plan
from paddle_compat.devices.cpu import host_view
from paddle_compat.devices.slots import read_stored_ints, tensor_on
from paddle_compat.nn.graph import Graph
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.weights import Weights
from paddle_compat.nn.workspace import Workspace

# Plans share their workspace's memory, so one costs little more than its list of calls.
MOST_SHAPES = 32


class Script:
    """The plan of a forward pass, with the signals that it fills, and the plan of its backward."""

    def __init__(self, plan: Plan, run: Run, inputs: list[Signal]) -> None:
        self._plan = plan
        # In the order of the slots.
        self._inputs = [
            (each.ids.tensor if each.ids else each.dense(), each.ids) for each in inputs
        ]
        self._signals, self._layer_inputs = run.signals, run.layer_inputs
        self._outputs, self._has_run_backward = run.outputs, run.has_run_backward
        given = [each.ids for each in inputs if each.ids]
        on_host = [] if run.device.is_gpu else given
        self._ids_on_host = [(ids, host_view(ids.tensor).ravel()) for ids in on_host]
        made = (each.ids for each in run.signals.values())
        self._made_ids = [ids for ids in made if ids is not None and ids not in given]
        self._forward_end = self._backward_end = run.workspace.position
        self._backward_turns = 1  # The shape has come before, most likely with a backward pass.
        self._backward: list[tuple[Plan, list[Weights]]] = []
        self._is_in_pieces = False

    def replay(self, run: Run, slots: tuple[Storage, ...]) -> bool:
        """False, with no layer run, if an id is out of range: the layers then report it."""
        pairs = []
        for (target, ids), storage in zip(self._inputs, slots, strict=True):
            source = tensor_on(storage, target.rows, target.cols, target.dtype)
            if ids is not None and run.device.is_gpu:
                if not ids.renew(read_stored_ints(storage)):
                    return False
                if source.device is not run.device:
                    target.write(ids.host)  # from the copy that was checked
                    continue
            pairs.append((target, source))
        run.device.refill(pairs)
        for ids, refilled in self._ids_on_host:
            if not ids.renew(refilled.copy()):
                return False
        self._plan.replay()
        for ids in self._made_ids:
            ids.renew(None)
        run.signals, run.layer_inputs = self._signals, self._layer_inputs
        run.outputs, run.has_run_backward = self._outputs, self._has_run_backward
        run.script = self
        run.workspace.resume(self._forward_end)
        return True

    def backward(
        self, run: Run, graph: Graph, on_gradient: Callable[[Weights], object] | None
    ) -> None:
        """With `on_gradient`, it is planned in pieces, between which that is called."""
        for completed in self._backward_pieces(run, graph, in_pieces=on_gradient is not None):
            if on_gradient is not None:
                for weights in completed:
                    on_gradient(weights)

    def _backward_pieces(self, run: Run, graph: Graph, in_pieces: bool) -> Iterator[list[Weights]]:
        if self._backward and in_pieces == self._is_in_pieces:
            run.workspace.resume(self._backward_end)
            for plan, completed in self._backward:
                plan.replay()
                yield completed
            return
        self._backward = []
        for signal in self._signals.values():
            signal.forget_grad()
        run.workspace.resume(self._forward_end)
        self._backward_turns += 1
        if not plans.should_record(self._backward_turns):
            yield from graph.backward_pieces(run)
            return
        if in_pieces:
            recorded = []
            for piece in _recorded_pieces(run, graph):
                recorded.append(piece)
                yield piece[1]
        else:
            recorded = [(plans.record(run.device, lambda: graph.backward(run)), [])]
        planned = [(plan, completed) for plan, completed in recorded if plan is not None]
        if len(planned) == len(recorded):
            self._backward, self._is_in_pieces = planned, in_pieces
            self._backward_end = run.workspace.position


def _recorded_pieces(run: Run, graph: Graph) -> Iterator[tuple[Plan | None, list[Weights]]]:
    pieces = graph.backward_pieces(run)
    results: list[list[Weights]] = []
    while not results or results[-1]:
        plan = plans.record(run.device, lambda: results.append(next(pieces, [])))
        yield plan, results[-1]


class _Shapes:
    """For one workspace: the script of each shape of batch, or how often the shape has come."""

    def __init__(self) -> None:
        self.growths = 0
        self.known: dict[Hashable, Script | int] = {}


class Planner:
    """A plan uses the memory of one workspace. A run holds that alone, so no plan is shared."""

    def __init__(self) -> None:
        self._shapes: dict[Workspace, _Shapes] = {}

    def _known(self, workspace: Workspace) -> dict[Hashable, Script | int]:
        if (shapes := self._shapes.get(workspace)) is None:
            shapes = self._shapes[workspace] = _Shapes()
        if shapes.growths != workspace.growths:
            # Older plans would keep the buffers alive that the workspace has outgrown.
            shapes.growths = workspace.growths
            shapes.known = {k: 1 if isinstance(v, Script) else v for k, v in shapes.known.items()}
        return shapes.known

    def script_for(self, run: Run, key: Hashable) -> Script | bool:
        """The script of such a batch if there is one; else whether to `record` it now."""
        known = self._known(run.workspace)
        entry = known.get(key, 0)
        if isinstance(entry, Script):
            return entry
        if not entry and len(known) >= MOST_SHAPES:
            del known[next(iter(known))]
        known[key] = entry + 1
        return plans.should_record(entry + 1)

    def record(
        self, run: Run, key: Hashable, inputs: list[Signal], work: Callable[[], object]
    ) -> None:
        """Do `work`, which runs the layers on `inputs`, and keep its script if it can have one."""
        for index, signal in enumerate(inputs):
            if (values := signal.value) is not None:  # The next batch will lie elsewhere.
                signal.value = run.scratch(f"input {index}", values.rows, values.cols)
                signal.value.copy_from(values)
        if (plan := plans.record(run.device, work)) is not None:
            run.script = self._known(run.workspace)[key] = Script(plan, run, inputs)
            run.workspace.resume(run.workspace.position)
