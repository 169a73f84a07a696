"""The population: its weights, its checks, and the choice of a device."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.devices import get_device
from paddle_compat.devices.cpu import host_view
from paddle_compat.providers._checks import Seed, matrix, real_array, whole
from paddle_compat.providers._slots import DeviceName, arguments_of
from paddle_compat.providers.ann._opencl import OpenCL, Perceptron

if TYPE_CHECKING:
    from paddle_compat._native import Arguments

ACTIVATIONS = ("tan", "log", "lin")
_NO_THRESHOLD = -999


class PopulationWeights(NamedTuple):
    """Of P networks with I inputs and H nodes: `(P, I, H)`, `(P, H)`, `(H, P)` and `(P, 1)`."""

    wHL: np.ndarray
    bHL: np.ndarray
    wOL: np.ndarray
    bOL: np.ndarray


Weights = PopulationWeights  # its public name


class ann:
    """Networks with one hidden layer of `nodes` and one linear output, over `data` `(N, I)`.

    With `openCL`, they run on the first device of `deviceType` on OpenCL platform number
    `platform`, in groups of `workGroup` (cases, networks). Otherwise they run on `device`, which by
    default follows `--use_gpu`. Outputs below `lowerThreshold` are raised to it, unless it is -999.
    """

    def __init__(
        self,
        data: ArrayLike,
        nodes: int = 10,
        openCL: bool = False,
        workGroup: tuple[int, int] = (16, 16),
        platform: int = 0,
        deviceType: str = "ALL",
        verbose: int = 0,
        activationFunction: str = "tan",
        lowerThreshold: float | None = _NO_THRESHOLD,
        *,
        device: DeviceName = None,
        rng: Seed = None,
    ) -> None:
        if activationFunction not in ACTIVATIONS:
            raise ValueError(
                f"activationFunction must be one of {ACTIVATIONS}, not {activationFunction!r}"
            )
        self._inputs = matrix("data", data).shape[1]
        self.data = np.array(data)
        self.nodes = whole("nodes", nodes, 1)
        self.activation = activationFunction
        self.lowerThreshold = lowerThreshold
        self._rng = np.random.default_rng(rng)
        self.openCL = OpenCL(workGroup, platform, deviceType)
        self._device = self.openCL._find_device() if openCL and not device else get_device(device)
        if openCL and self._device.kind != "opencl":
            raise ValueError(f"openCL=True conflicts with device={device!r}")
        if self._device.kind == "opencl":
            self.openCL._open(self._device, self._network())
        if verbose > 0:
            print(self.openCL._describe() if self.openCL.active else f"Device: {self._device.name}")
        self.setWeights()

    def getWeightLen(self) -> int:
        """How many weights and biases one network has."""
        return self._network().length

    def getWeightsToRegularize(self) -> np.ndarray:
        """True for the weights, and False for the biases."""
        mask = np.ones(self.getWeightLen(), bool)
        mask[self._inputs * self.nodes : (self._inputs + 1) * self.nodes] = False
        mask[-1] = False
        return mask

    def setWeights(self, weights: ArrayLike | None = None) -> None:
        """Copy one network a row, or one network alone. With None, draw one from N(0, 1)."""
        length = self.getWeightLen()
        given = self._rng.standard_normal(length) if weights is None else weights
        rows = np.atleast_2d(real_array("weights", given))
        if rows.ndim != 2 or rows.shape[1] != length or not len(rows):
            raise ValueError(
                f"weights must be (networks, {length}) or ({length},), not {np.shape(given)}"
            )
        self.weightsOpenCL = rows = rows.astype(np.result_type(rows, np.float32), order="C")
        starts = np.arange(self._inputs, self._inputs + 3) * self.nodes
        hidden, hidden_bias, output, output_bias = np.split(rows, starts, axis=1)
        hidden = hidden.reshape(len(rows), self._inputs, self.nodes)
        self.weights = Weights(hidden, hidden_bias, output.T, output_bias)

    def compute(self, X: ArrayLike | None = None) -> np.ndarray:
        """The float32 output of each network for each case of `X`, or of `data`: `(N, P)`."""
        is_missing = X is None or (isinstance(X, list | tuple) and not X)
        cases = matrix("X", self.data if X is None or is_missing else X)
        weights = matrix("weightsOpenCL", self.weightsOpenCL)
        network = self._network()
        if cases.shape[1] != network.inputs:
            raise ValueError(f"X must have {network.inputs} columns, not {cases.shape[1]}")
        if weights.shape[1] != network.length:
            raise ValueError(f"a network needs {network.length} weights, not {weights.shape[1]}")
        threshold = self.lowerThreshold
        lowest = -math.inf if threshold is None or threshold == _NO_THRESHOLD else float(threshold)
        if not len(cases) or not len(weights):
            return np.empty((len(cases), len(weights)), np.float32)
        if self.openCL.active:
            return self.openCL._compute(self._device, network, cases, weights, lowest)

        device = self._device
        out = device.empty(len(weights), len(cases))
        operands = device.from_host(weights), device.from_host(cases.T)
        device.kernels.ann_outputs(*out.shape, out, *operands, *network, lowest)
        return (out.read() if device.is_gpu else host_view(out)).T

    def _network(self) -> Perceptron:
        return Perceptron(self._inputs, self.nodes, ACTIVATIONS.index(self.activation))


def to_arguments(values: ArrayLike, *, device: DeviceName = None) -> Arguments:
    """The cases `(N, I)`, or the outputs `(N, P)`, in slot 0."""
    return arguments_of([matrix("values", values)], device)
