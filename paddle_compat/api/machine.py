"""The legacy `GradientMachine`."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from paddle_compat import constants
from paddle_compat._native import Arguments
from paddle_compat.api.configs import ModelConfig, TrainerConfig, copy_message
from paddle_compat.api.evaluator import Evaluator
from paddle_compat.api.generation import SequenceGenerator
from paddle_compat.api.parameter import Parameter
from paddle_compat.base.interrupts import uninterrupted
from paddle_compat.config.wire import parse_message
from paddle_compat.constants import CREATE_MODE_NORMAL, CREATE_MODE_TESTING, PASS_TEST
from paddle_compat.devices import get_device
from paddle_compat.devices.base import Device
from paddle_compat.errors import RangeError, UnsupportError
from paddle_compat.nn.loading import load_folder
from paddle_compat.nn.metrics import Metrics
from paddle_compat.nn.network import Network
from paddle_compat.nn.outputs import ArrayOutput, LayerArrays, as_arrays, write_slots
from paddle_compat.nn.run import Run
from paddle_compat.training.saving import pass_folders

_DEFAULT_TYPES = (
    constants.PARAMETER_VALUE,
    constants.PARAMETER_GRADIENT,
    constants.PARAMETER_MOMENTUM,
)
_MODES = (CREATE_MODE_NORMAL, constants.CREATE_MODE_SGD_SPARSE_CPU_TRAINING, CREATE_MODE_TESTING)


class UpdateCallback:
    """Subclass it to act on each parameter as soon as its gradient is complete."""

    def apply(self, p: Parameter) -> None:
        """Does nothing unless it is overridden."""

    def __disown__(self) -> UpdateCallback:
        """SWIG's way to hand a callback to C++, which old programs call."""
        return self


Callback = UpdateCallback | Callable[[Parameter], object] | None


class GradientMachine:
    """A network with its parameters, on the device that `--use_gpu` chose when it was created.

    Parameters are zero until `randParameters`, `loadParameters` or a `Trainer` sets them.
    """

    def __init__(
        self,
        model: Any,
        mode: int = CREATE_MODE_NORMAL,
        types: Iterable[int] = _DEFAULT_TYPES,
        device: Device | None = None,
    ) -> None:
        if mode not in _MODES:
            raise UnsupportError(f"create mode {mode!r} is not supported; use CREATE_MODE_NORMAL")
        self._network = Network(model, get_device(device), trainable=mode != CREATE_MODE_TESTING)
        enabled = frozenset(types)
        self._parameters = [Parameter(weights, enabled) for weights in self._network.weights]
        self._non_static = [each for each in self._parameters if not each._weights.is_static]
        # An ordered set of those that are still in use, which a remote updater sums over ranks.
        self._evaluators = weakref.WeakKeyDictionary[Metrics, None]()

    def __repr__(self) -> str:
        network = self._network
        values = sum(weights.size for weights in network.weights)
        layers, device = len(network.layers), network.device.name
        return f"<GradientMachine: {layers} layers, {values:,} parameter values, on {device}>"

    @staticmethod
    def createFromConfigProto(
        protoObj: Any,
        createMode: int = CREATE_MODE_NORMAL,
        paramTypes: Iterable[int] = _DEFAULT_TYPES,
    ) -> GradientMachine:
        """From a `ModelConfig` message, such as `parse_config(...).model_config`."""
        return GradientMachine(copy_message("ModelConfig", protoObj), createMode, paramTypes)

    @staticmethod
    def createByConfigProtoStr(
        protoStr: bytes,
        mode: int = CREATE_MODE_NORMAL,
        parameterTypes: Iterable[int] = _DEFAULT_TYPES,
    ) -> GradientMachine:
        """From a serialized `ModelConfig` message."""
        return GradientMachine(parse_message("ModelConfig", protoStr), mode, parameterTypes)

    @staticmethod
    def createByModelConfig(
        conf: ModelConfig,
        mode: int = CREATE_MODE_NORMAL,
        parameterTypes: Iterable[int] = _DEFAULT_TYPES,
    ) -> GradientMachine:
        """From what `TrainerConfig.getModelConfig` gives."""
        return GradientMachine(copy_message("ModelConfig", conf), mode, parameterTypes)

    @staticmethod
    def loadFromConfigFile(
        config_filename: str | os.PathLike[str], model_dir: str | os.PathLike[str] | None = None
    ) -> GradientMachine:
        """Parse a config and load its parameters, by default from the config's own folder."""
        config = TrainerConfig.createFromTrainerConfigFile(config_filename)
        machine = GradientMachine.createByModelConfig(config.getModelConfig())
        if model_dir is None:
            model_dir = os.path.dirname(os.path.abspath(config_filename))
        machine.loadParameters(model_dir)
        return machine

    def start(self) -> None:
        """Needs no work here: a machine is ready once it is created."""

    def finish(self) -> None:
        """Wait for the device to finish what it was given."""
        self._network.device.synchronize()

    def onPassEnd(self) -> None:
        """Needs no work here: no layer keeps anything from pass to pass."""

    def prefetch(self, inArgs: Arguments) -> None:
        """Needs no work here: every row of every parameter is local."""

    def forward(self, inArgs: Arguments, outArgs: Arguments, passType: int) -> None:
        """Run a batch, and put the output layers' results in `outArgs`."""
        self._forward(inArgs, outArgs, passType)

    def _forward(self, inputs: Arguments, outputs: Arguments, pass_type: int) -> Run:
        if not isinstance(outputs, Arguments):
            raise TypeError(f"outArgs must be Arguments, got {type(outputs).__name__}")
        run = self._network.forward(inputs, pass_type)
        write_slots(run.outputs, outputs)
        return run

    @uninterrupted
    def backward(self, callback: Callback = None) -> None:
        """Add the last batch's gradients, summed over its rows, to the gradient buffers."""
        self._backward(self._network.last_run, callback)

    def _backward(self, run: Run, callback: Callback) -> None:
        if callback is None:
            return self._network.backward(run)
        apply = callback.apply if isinstance(callback, UpdateCallback) else callback
        if not callable(apply):
            raise TypeError(f"expected a function or an UpdateCallback, got {callback!r}")
        self._network.backward(run, lambda weights: apply(self._parameters[weights.index]))

    @uninterrupted
    def forwardBackward(
        self, inArgs: Arguments, outArgs: Arguments, passType: int, callback: Callback = None
    ) -> None:
        """`forward`, and then `backward`."""
        self._backward(self._forward(inArgs, outArgs, passType), callback)

    def forwardTest(self, inArgs: Arguments) -> list[ArrayOutput]:
        """For each output layer, a dict of arrays (or None) under "value", "id" and "prob"."""
        run = self._network.forward(inArgs, PASS_TEST)
        return [as_arrays(signal) for signal in run.outputs]

    def getLayerOutput(self, layerName: str) -> Arguments:
        """A copy of what any layer gave for the last batch, as one slot."""
        run, result = self._network.last_run, Arguments.createArguments(0)
        # A plan's signals still hold the gradients of an earlier batch.
        with_grad = run.has_run_backward or run.script is None
        write_slots([self._network.signal(run, layerName)], result, with_grad=with_grad)
        return result

    def getLayerOutputs(self, layerNames: str | Iterable[str]) -> dict[str, ArrayOutput]:
        """Like `forwardTest`'s result for the last batch, for any layers, by name."""
        run = self._network.last_run
        names = [layerNames] if isinstance(layerNames, str) else layerNames
        return {name: LayerArrays(as_arrays(self._network.signal(run, name))) for name in names}

    def getParameterSize(self) -> int:
        """How many parameters there are."""
        return len(self._parameters)

    def getParameter(self, i: int) -> Parameter:
        """The parameter at position `i`, in the config's order."""
        return _at(self._parameters, i)

    def getParameters(self) -> list[Parameter]:
        """All the parameters, in the config's order."""
        return list(self._parameters)

    def getNonStaticParameterSize(self) -> int:
        """How many parameters learn."""
        return len(self._non_static)

    def getNonStaticParameter(self, i: int) -> Parameter:
        """The one at position `i` among the parameters that learn."""
        return _at(self._non_static, i)

    def getNonStaticParameters(self) -> list[Parameter]:
        """The parameters that learn, in the config's order."""
        return list(self._non_static)

    def randParameters(self) -> None:
        """Draw every parameter as its config says, following `--seed`."""
        for weights in self._network.weights:
            weights.randomize()

    @uninterrupted
    def loadParameters(self, path: str | os.PathLike[str]) -> None:
        """Load a folder with one file a parameter. After an error, no parameter has changed."""
        for change in pass_folders.changes_in(os.fspath(path)):
            warnings.warn(change, stacklevel=2)
        load_folder(self._network.weights, path)

    def makeEvaluator(self) -> Evaluator:
        """A new, empty `Evaluator` for the evaluators of the config."""
        metrics = Metrics(self._network)
        self._evaluators[metrics] = None
        return Evaluator(metrics)

    def eval(self, evaluator: Evaluator) -> None:
        """Add the last batch to `evaluator`."""
        if not isinstance(evaluator, Evaluator):
            raise TypeError(f"expected an Evaluator, got {type(evaluator).__name__}")
        evaluator._metrics.add(self._network.last_run)

    def asSequenceGenerator(
        self,
        dict: Iterable[str] = (),
        begin_id: int = 0,
        end_id: int = 0,
        max_length: int = 100,
        beam_size: int = -1,
    ) -> SequenceGenerator:
        """A beam search that feeds this network one word at a time. `dict` lists the words."""
        generator = SequenceGenerator(self._network)
        generator.setDict(dict)
        generator.setBos(begin_id)
        generator.setEos(end_id)
        generator.setMaxLength(max_length)
        generator.setBeamSize(beam_size)
        return generator


def _at(parameters: list[Parameter], index: int) -> Parameter:
    if not 0 <= index < len(parameters):
        raise RangeError(f"parameter {index} is out of range: there are {len(parameters)}")
    return parameters[index]
