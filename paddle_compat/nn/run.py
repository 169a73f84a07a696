"""One batch's way through a network. Layers keep nothing of a batch; it is all here."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

from paddle_compat.constants import PASS_GC, PASS_TRAIN
from paddle_compat.devices import plans
from paddle_compat.devices.base import Variable
from paddle_compat.devices.tensor import Tensor
from paddle_compat.nn.signals import Signal
from paddle_compat.nn.workspace import Lease, Workspace


class Run:
    """The signals of one batch, and the means to compute them.

    Its tensors belong to a workspace, which goes to a later run once this one and all its children
    are dropped. So keep the run for as long as you use one of its signals.
    """

    def __init__(
        self, lease: Lease, pass_type: int, random_key: tuple[int, int] = (0, 0), first_row: int = 0
    ) -> None:
        self._lease = lease
        self.workspace = workspace = lease.workspace
        self.work_in(workspace)
        self.device = workspace.device
        self.kernels = workspace.device.kernels
        self.gemm = workspace.device.gemm
        self.pass_type = pass_type
        self.training = pass_type in (PASS_TRAIN, PASS_GC)
        self._seed, workspace.step = random_key[0], random_key[1] % 2**32
        self.first_row = first_row  # of this batch, in one that is split over processes
        self.first_sample = first_row
        # In a group the samples are rearranged, so each has a key that dropout knows it by.
        self.sample_keys: np.ndarray | None = None
        self.signals: dict[str, Signal] = {}
        self.layer_inputs: dict[str, list[Signal]] = {}
        self.outputs: list[Signal] = []
        self.has_run_backward = False
        self.script: Any = None  # the planner's, if this run replays one

    @property
    def random_key(self) -> tuple[int, int]:
        """The seed, and the number of the training step. Work that reads it is never planned."""
        plans.depends_on_data()
        return self._seed, self.workspace.step

    def kernel_random_key(self) -> tuple[int, float | Variable]:
        """`random_key` as two arguments of a kernel, which a plan can replay."""
        return self._seed, plans.varying(getattr, self.workspace, "step")

    def work_in(self, workspace: Workspace) -> None:
        """Take tensors from this workspace from now on."""
        workspace.step = self.workspace.step
        self.workspace = workspace
        self.empty = workspace.empty
        self.zeros = workspace.zeros
        self.copy_of = workspace.copy_of
        self.scratch = workspace.scratch
        self.upload = workspace.upload
        self.counting = workspace.counting

    def child(self, key: str = "", workspace: Workspace | None = None) -> Run:
        """A run for one use of a nested graph, such as one time step.

        It has its own signals, in this run's memory or in an arena of it. Each `key` gives other
        dropout masks.
        """
        child = object.__new__(Run)  # `copy.copy` would take longer than a small layer
        child.__dict__.update(self.__dict__)
        child._seed = zlib.crc32(key.encode(), self._seed)
        child.signals, child.layer_inputs, child.outputs = {}, {}, []
        if workspace is not None:
            child.work_in(workspace)
        return child

    def grad(self, signal: Signal) -> Tensor | None:
        """Where to add a gradient for `signal`; None if nothing before it learns."""
        return signal.gradient(self.workspace)

    def grad_to_write(self, signal: Signal) -> tuple[Tensor | None, float]:
        """Like `grad`, for a caller that sets every value to `keep * old + new`.

        `keep` is 0 for the first caller, who must then not read the old values. That saves zeroing.
        """
        if signal.grad is None and signal.needs_grad and signal.value is not None:
            signal.grad = self.empty(signal.value.rows, signal.value.cols)
            return signal.grad, 0.0
        return signal.grad, 1.0

    def add_grad(self, signal: Signal, values: Tensor, scale: float = 1.0) -> None:
        """Add `scale * values`, which has the size of the signal, to its gradient."""
        grad, keep = self.grad_to_write(signal)
        if grad is None:
            return
        if keep:
            self.kernels.add_scaled(1, grad.size, grad, values, scale)
        else:
            self.kernels.scale_and_shift(1, grad.size, grad, values, scale, 0.0)

    def adopt_grad(self, signal: Signal, values: Tensor) -> None:
        """Like `add_grad`, for values that the caller is done with. They may not need copying."""
        if signal.has_grad():
            self.add_grad(signal, values)
        elif signal.needs_grad and signal.value is not None:
            signal.grad = values

    def hand_back(self, alias: Signal, source: Signal) -> None:
        """The backward pass of `source.alias()`."""
        if alias.grad is not None:
            self.adopt_grad(source, alias.grad)
