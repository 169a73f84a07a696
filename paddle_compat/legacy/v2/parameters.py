"""A model's parameters by name, before, during and after training."""

from __future__ import annotations

import copy
import logging
import re
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.api.machine import GradientMachine
from paddle_compat.base.interrupts import uninterrupted
from paddle_compat.config import messages
from paddle_compat.config.graph import Layers
from paddle_compat.devices.cpu import CPU
from paddle_compat.legacy.v2.topology import Topology
from paddle_compat.nn import parameter_file
from paddle_compat.nn.weights import Weights
from paddle_compat.training.saving.parameter_tar import File, read_tar, write_tar

__all__ = ["Parameters", "create"]

_LAYER_NUMBER = re.compile(r"(?<=_)\d+(?=__)")
_log = logging.getLogger("paddle_compat")


def create(layers: Layers) -> Parameters:
    """The parameters of the network that computes `layers`."""
    topology = Topology(layers)
    parameters = Parameters()
    parameters.update_param_conf(topology.proto())
    for name in parameters:
        initializer = topology._builder.parameter_options[name].get("initializer")
        if initializer is not None:
            parameters.set(name, initializer(name))
    return parameters


class Parameters:
    """A dict of arrays. Once a trainer has them, it reads and writes the trainer's own values."""

    def __init__(self) -> None:
        self._configs: dict[str, messages.ParameterConfig] = {}
        # Where each parameter's current values are. One that is in neither has none yet.
        self._arrays: dict[str, np.ndarray] = {}
        self._weights: dict[str, Weights] = {}
        self._machines: weakref.WeakSet[GradientMachine] = weakref.WeakSet()
        self._trained_by: GradientMachine | None = None
        self._is_from_tar = False

    def __repr__(self) -> str:
        values = sum(config.size for config in self._configs.values())
        return f"<Parameters: {len(self)} parameters, {values:,} values>"

    def __len__(self) -> int:
        return len(self._configs)

    def __iter__(self) -> Iterator[str]:
        return iter(self._configs)

    def __contains__(self, key: object) -> bool:
        return key in self._configs

    # Old programs reach for these two.
    @property
    def __param_conf__(self) -> dict[str, messages.ParameterConfig]:
        return self._configs

    @property
    def __gradient_machines__(self) -> list[GradientMachine]:
        return list(self._machines)

    def has_key(self, key: str) -> bool:
        return key in self

    def keys(self) -> list[str]:
        return list(self)

    names = keys

    def _config(self, name: str) -> messages.ParameterConfig:
        if name not in self:
            raise ValueError(f"there is no parameter {name!r}; there are: {', '.join(self)}")
        return self._configs[name]

    def get_shape(self, key: str) -> tuple[int, ...]:
        return _shape(self._config(key))

    def get(self, parameter_name: str) -> np.ndarray:
        """The values: in their shape at first, and as a flat copy once a trainer has them."""
        config = self._config(parameter_name)
        if parameter_name in self._weights:
            return self._weights[parameter_name].value.read().ravel()
        if parameter_name not in self._arrays:
            drawn = Weights(config, 0, CPU, trainable=False).random_values()
            self._arrays[parameter_name] = drawn.reshape(_shape(config))
        return self._arrays[parameter_name]

    def set(self, parameter_name: str, value: ArrayLike) -> None:
        """Take a copy of `value`, which has the shape `get_shape` gives, or the one `get` gives."""
        shape = self.get_shape(parameter_name)
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"parameter {parameter_name!r} takes real numbers, not {array.dtype}")
        weights = self._weights.get(parameter_name)
        if array.shape != shape and not (weights and array.shape == (weights.size,)):
            raise ValueError(f"parameter {parameter_name!r} has shape {shape}, not {array.shape}")
        array = array.astype(np.float32, order="C")
        if weights is None:
            self._arrays[parameter_name] = array
            return
        holders = (each for machine in self._machines for each in machine._network.weights)
        for each in {weights, *(each for each in holders if each.name == parameter_name)}:
            each.value.write(array)

    __getitem__ = get
    __setitem__ = set

    def get_grad(self, key: str) -> np.ndarray:
        """A flat copy of the gradient, which is there at the event `EndForwardBackward`."""
        size = self._config(key).size
        grad = self._weights[key].grad if key in self._weights else None
        return np.zeros(size, np.float32) if grad is None else grad.read().ravel()

    def update_param_conf(self, model_config: messages.ModelConfig) -> None:
        """Take the parameter configs of a network, and add the parameters that are new."""
        self._check_sizes(model_config)
        for config in model_config.parameters:
            self._configs[config.name] = copy.deepcopy(config)

    def __append_config__(self, param_conf: messages.ParameterConfig) -> None:
        """Add one parameter. Old programs build a `Parameters` by hand this way."""
        if param_conf.name in self:
            raise ValueError(f"there is already a parameter {param_conf.name!r}")
        self._configs[param_conf.name] = copy.deepcopy(param_conf)

    def _check_sizes(self, model_config: messages.ModelConfig) -> None:
        for config in model_config.parameters:
            own = self._configs.get(config.name, config)
            if own.size != config.size:
                raise ValueError(
                    f"parameter {config.name!r} has {own.size} values in shape {_shape(own)}, "
                    f"but the network needs {config.size} in shape {_shape(config)}"
                )

    def _require_all(self, model_config: messages.ModelConfig) -> None:
        missing = [config.name for config in model_config.parameters if config.name not in self]
        if missing:
            source = "the tar lacks" if self._is_from_tar else "the parameters lack"
            advice = _renumbering(missing, self) or (
                "to load part of a network, use parameters.create and then init_from_tar"
            )
            names = ", ".join(map(repr, missing))
            raise ValueError(f"{source} {names}, which the network needs; {advice}")
        self._check_sizes(model_config)

    def _warn_if_built_again(self, model_config: messages.ModelConfig) -> None:
        needed = [config.name for config in model_config.parameters]
        new = [name for name in needed if name not in self]
        if advice := _renumbering(new, self._configs.keys() - needed):
            _log.warning("%s start from random values; %s", ", ".join(map(repr, new)), advice)

    def append_gradient_machine(self, gradient_machine: GradientMachine) -> None:
        """Give a machine the current values, and read them from it from now on."""
        if not isinstance(gradient_machine, GradientMachine):
            raise TypeError(f"expected a GradientMachine, not {gradient_machine!r}")
        self._check_sizes(gradient_machine._network.config)
        self._copy_to(gradient_machine)
        for weights in gradient_machine._network.weights:
            self._weights[weights.name] = weights
            self._arrays.pop(weights.name, None)
        self._machines.add(gradient_machine)
        self._trained_by = gradient_machine

    def _copy_to(self, machine: GradientMachine) -> None:
        for weights in machine._network.weights:
            holder = self._weights.get(weights.name)
            if holder is not weights and (holder is not None or weights.name in self._arrays):
                weights.value.write(self.get(weights.name))

    def serialize(self, name: str, f: IO[bytes]) -> None:
        """Write one parameter as a parameter file."""
        values = self.get(name)
        parameter_file.require_sound(self._config(name), values, "the file")
        f.write(parameter_file.encode(values))

    def deserialize(self, name: str, f: IO[bytes]) -> None:
        """Read one parameter from a parameter file."""
        values = parameter_file.decode(f, f"the file of {name!r}", self._config(name).size)
        self.set(name, values.reshape(self.get_shape(name)))

    def to_tar(self, f: File) -> None:
        """Write the parameter tar to a binary file, or atomically to a path."""
        write_tar(f, ((config, self.get(name)) for name, config in self._configs.items()))

    @staticmethod
    def from_tar(f: File) -> Parameters:
        parameters = Parameters()
        parameters._is_from_tar = True
        for name, (config, values) in read_tar(f).items():
            parameters.__append_config__(config)
            parameters._arrays[name] = values.reshape(_shape(config))
        return parameters

    @uninterrupted
    def init_from_tar(self, f: File) -> None:
        """Load the parameters that the tar has too. After an error, none has changed."""
        stored = Parameters.from_tar(f)
        shared = [name for name in self if name in stored]
        left = ", ".join(repr(name) for name in self if name not in stored)
        if left and not shared:
            advice = _renumbering(self, stored) or f"it has {stored.names()}"
            raise ValueError(f"the tar lacks every parameter ({left}); {advice}")
        for name in shared:
            if stored.get_shape(name) != self.get_shape(name):
                raise ValueError(
                    f"parameter {name!r} has shape {self.get_shape(name)}, "
                    f"but {stored.get_shape(name)} in the tar"
                )
        for name in shared:
            self.set(name, stored.get(name))
        if left:
            _log.warning("the tar lacks %s, which keep their values", left)

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds the values, and no trainer."""
        arrays = {name: self.get(name).reshape(self.get_shape(name)) for name in self}
        return {"_configs": self._configs, "_arrays": arrays, "_is_from_tar": self._is_from_tar}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Parameters()), **state)


def _shape(config: messages.ParameterConfig) -> tuple[int, ...]:
    return tuple(config.dims) or (1, config.size)


def _renumbering(missing: Iterable[str], present: Iterable[str]) -> str | None:
    """Advice, if a missing name differs from one that is there only in a layer's number."""
    by_pattern = {_LAYER_NUMBER.sub("N", name): name for name in reversed(list(present))}
    for name in missing:
        if (other := by_pattern.get(_LAYER_NUMBER.sub("N", name))) is not None:
            return (
                f"there is {other!r}, and unnamed layers are numbered on when a network is built "
                "again. Name the layers, or call reset_parser() of "
                "paddle.trainer_config_helpers.config_parser_utils before building it"
            )
    return None
