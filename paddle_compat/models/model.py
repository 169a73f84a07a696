"""`load_model`: a saved model, ready to predict."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from paddle_compat.api.machine import GradientMachine
from paddle_compat.config.flatten import flattened
from paddle_compat.constants import CREATE_MODE_TESTING, PARAMETER_VALUE, PASS_TEST
from paddle_compat.devices import get_device
from paddle_compat.devices.base import Device
from paddle_compat.feeding.converter import DataProviderConverter
from paddle_compat.feeding.input_types import DataType, InputType
from paddle_compat.feeding.schema import InputTypes
from paddle_compat.models import slots
from paddle_compat.models.networks import read_network
from paddle_compat.models.pruning import data_layer_names, pruned
from paddle_compat.models.slots import Slots
from paddle_compat.models.stored import FOLDER, StoredModel, in_shape, read_stored
from paddle_compat.nn import patterns
from paddle_compat.nn.outputs import as_arrays
from paddle_compat.nn.signals import Signal
from paddle_compat.training.saving import pass_folders

_BATCH_SIZE = 256


class Model:
    """A network with its trained parameters, as `load_model` gives it.

    Attributes:
        machine: The `GradientMachine`. It has only the layers that the outputs need.
        input_types: The type of each data layer that the outputs need, in the order of the slots.
        outputs: The names of the layers that `predict` gives.
    """

    def __init__(
        self, machine: GradientMachine, input_types: Slots, fields: list[str], hint: str = ""
    ) -> None:
        self.machine = machine
        self.input_types = input_types
        self.outputs: list[str] = list(machine._network.output_names)
        self._fields = fields  # Those of a sample that training would take.
        self._hint = hint
        self._convert = DataProviderConverter(input_types)
        is_one_batch = any(map(_reads_other_samples, machine._network.config.layers))
        self._batch_size = None if is_one_batch else _BATCH_SIZE

    def __repr__(self) -> str:
        return f"<Model: {', '.join(self.input_types)} -> {', '.join(self.outputs)}>"

    @property
    def parameters(self) -> dict[str, np.ndarray]:
        """A copy of each parameter, by name and in its shape."""
        weights = self.machine._network.weights
        return {each.name: in_shape(each.value.read().ravel(), each.config) for each in weights}

    def predict(self, samples: Iterable[Any]) -> dict[str, np.ndarray]:
        """For each output layer, its values or ids. The steps of sequences follow each other.

        A sample has a field for each of `input_types`, as a tuple or as a dict. It may also have
        the labels that training took. For one input of dense values or ids, an array will do.
        """
        return self._predict_from(0, samples)

    def _predict_from(self, first: int, samples: Iterable[Any]) -> dict[str, np.ndarray]:
        """`first` is the number of the first sample, where the samples come in several calls."""
        layers = self.machine._network.layers
        parts: dict[str, list[np.ndarray]] = {name: [] for name in self.outputs}
        for batch in self._batches(samples):
            for name, array in self._predict_batch(first, batch).items():
                if layers[name].type == "detection_output":
                    array[:, 0] += first  # It numbers the images within the batch.
                parts[name].append(array)
            first += len(batch)
        return {
            name: np.concatenate(arrays or [np.empty((0, layers[name].size), np.float32)])
            for name, arrays in parts.items()
        }

    def _batches(self, samples: Any) -> Iterator[list[Any]]:
        slot, *others = self.input_types.values()
        if not others and _holds_fields(samples, slot):
            samples = zip(samples)
        needed = list(self.input_types)
        remaining = iter(samples)
        if needed != self._fields[: len(needed)]:
            remaining = map(self._without_labels, remaining)
        while batch := list(islice(remaining, self._batch_size)):
            yield batch

    def _without_labels(self, sample: Any) -> Any:
        if isinstance(sample, Mapping) or len(sample) != len(self._fields):
            return sample
        return [sample[self._fields.index(name)] for name in self.input_types]

    def _predict_batch(self, first: int, batch: list[Any]) -> dict[str, np.ndarray]:
        try:
            run = self.machine._network.forward(self._convert(batch), PASS_TEST)
        except ValueError as error:
            place = f"in the batch that starts at sample {first}: " if first else ""
            if place or self._hint:
                raise ValueError(f"{place}{error}{self._hint}") from error
            raise
        return dict(zip(self.outputs, map(_array_of, run.outputs), strict=True))


def _holds_fields(samples: Any, slot: InputType) -> bool:
    """Whether `samples` is an array of the values of this slot, and not of tuples."""
    if not isinstance(samples, np.ndarray) or samples.dtype == object:
        return False
    if slot.type == DataType.Index:
        return bool(samples.ndim == 1 + slot.seq_type)
    is_images = samples.ndim > 2 and not slot.seq_type
    return slot.type == DataType.Dense and (samples.ndim == 2 + slot.seq_type or is_images)


def _reads_other_samples(layer: Any) -> bool:
    """Whether its result would change if the samples were cut into several batches."""
    has_own_statistics = layer.HasField("use_global_stats") and not layer.use_global_stats
    return bool(layer.type in ("roi_pool", "trans") or layer.output_max_index or has_own_statistics)


def _array_of(signal: Signal) -> np.ndarray:
    if signal.ids is None:
        return np.asarray(as_arrays(signal)["value"])
    ids = signal.ids.tensor.read()
    return ids[:, 0] if ids.shape[1] == 1 else ids


def network_of(stored: StoredModel, config: Any, config_args: str) -> tuple[Any, Slots | None]:
    """The `ModelConfig` that `config` gives, or else the one that the model holds."""
    if config is None and stored.network is not None and not config_args:
        return stored.network, stored.input_types
    if config is None:
        config = stored.kind == FOLDER and pass_folders.config_copy_in(stored.path)
    if not config:
        lack = "config to give arguments to" if stored.network is not None else "network"
        raise ValueError(
            f"the {stored.kind} {stored.path} holds no {lack}: give its config file, "
            "or a stored topology, as config= or --config"
        )
    return read_network(config, config_args)


def load_model(
    path: str | os.PathLike[str],
    config: Any = None,
    *,
    config_args: str = "",
    input_types: InputTypes | None = None,
    outputs: str | Iterable[str] | None = None,
    device: str | Device | None = None,
) -> Model:
    """Open a pass folder, a parameter tar or a merged model.

    Args:
        config: The network, where the model does not hold one: a config file, which is run, or a
            stored topology. A config function or a parsed config will also do.
        config_args: What the config's `get_config_arg` reads, as `"name=value,name=value"`.
        input_types: A dict by data layer, or a list in the config's order. A layer without one has
            the type that the model, the topology or the config's provider declares. Failing that,
            it is a dense vector, unless the layers that read it need ids or sequences.
        outputs: The names of the layers to predict with. By default they are the config's
            outputs, with each cost replaced by the prediction that it scores.
        device: Such as "cpu" or "cuda:1". By default it follows `--use_gpu`.
    """
    stored = read_stored(path)
    whole, declared = network_of(stored, config, config_args)
    whole = flattened(whole)
    part = pruned(whole, outputs)
    values = stored.values_for(part)
    patterns.make_dense(part)
    given, hint = {} if input_types is None else input_types, ""
    # A dict may leave layers out. One with a misspelt name is left as it is, to be refused.
    if isinstance(given, Mapping) and given.keys() <= set(data_layer_names(whole)):
        given = {**(declared or {}), **given}
        if not given.keys() >= set(part.input_layer_names):
            given = slots.implied(whole) | given
            hint = ". The input types were worked out from the layers; input_types= gives others"
    types = slots.by_name(given, whole, part)
    machine = GradientMachine(part, CREATE_MODE_TESTING, [PARAMETER_VALUE], get_device(device))
    for weights in machine._network.weights:
        weights.assign(values[weights.name])
    return Model(machine, types, list(whole.input_layer_names) or data_layer_names(whole), hint)
