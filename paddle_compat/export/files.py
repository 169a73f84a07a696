"""Writes the exported files. The packages that they need are imported only here, when used."""

from __future__ import annotations

import copy
import importlib.util
import os
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from paddle_compat.api.machine import GradientMachine
from paddle_compat.base.atomic import new_file
from paddle_compat.feeding.schema import InputTypes
from paddle_compat.models import slots
from paddle_compat.models.pruning import pruned
from paddle_compat.nn import parameter_file, patterns
from paddle_compat.nn.groups.staged import all_layers

WEIGHT_SUFFIXES = (".npz", ".safetensors")


def require(*packages: str) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise ModuleNotFoundError(
                f"exporting needs {package}: pip install 'paddle-compat[onnx]'", name=package
            )


def _with_beam_sizes(network: Any) -> Any:
    """Its config. A `maxid` layer may have read `--beam_size`, which may have changed since."""
    layers: dict[str, Any] = {each.name: each for each in all_layers(network.layers.values())}
    config = copy.deepcopy(network.config)
    for layer in (each for each in config.layers if each.type == "maxid"):
        layer.beam_size = layers[layer.name].count
    return config


def onnx_bytes(machine: Any, input_types: InputTypes, outputs: Iterable[str] | None) -> bytes:
    require("onnx")
    from paddle_compat.export.network import onnx_model

    if not isinstance(machine, GradientMachine):
        raise TypeError(f"expected a GradientMachine, such as a model's `machine`, not {machine!r}")
    network = machine._network
    part = pruned(_with_beam_sizes(network), outputs)
    needed = {each.name for each in part.parameters}
    values = {
        each.name: patterns.dense(each.config, each.value.read().ravel(), each.pattern)
        for each in network.weights
        if each.name in needed
    }
    patterns.make_dense(part)
    for each in part.parameters:
        parameter_file.require_sound(each, values[each.name], "the ONNX model")
    model = onnx_model(part, values, slots.by_name(input_types, network.config, part))
    return bytes(model.SerializeToString())


def export_onnx(
    machine: GradientMachine,
    input_types: InputTypes,
    path: str | os.PathLike[str],
    outputs: str | Iterable[str] | None = None,
) -> None:
    """Write a network's prediction as an ONNX file, with the parameters that it now has.

    A layer that cannot be exported raises `UnsupportError`, and `path` stays as it was.

    Args:
        input_types: A dict by data layer, or a list in the config's order.
        outputs: The names of the layers to give out. By default they are the config's outputs,
            with each cost replaced by the prediction that it scores; for a CRF, its decoding.
    """
    content = onnx_bytes(machine, input_types, outputs)
    with new_file(path) as file:
        file.write(content)


def export_weights(arrays: Mapping[str, np.ndarray], path: str) -> None:
    """As `.safetensors`, or else as `.npz`."""
    with new_file(path) as file:
        if path.lower().endswith(".safetensors"):
            require("safetensors")
            from safetensors.numpy import save

            file.write(save({name: np.ascontiguousarray(each) for name, each in arrays.items()}))
            return
        # `np.savez` takes the names as keywords, so it would refuse a parameter named "file".
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array)
