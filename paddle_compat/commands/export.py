"""`paddle-compat export`: write a model as an ONNX file and check it, or write its weights."""

from __future__ import annotations

import argparse
import math
import os
import sys
from collections.abc import Sequence

import numpy as np

from paddle_compat.base.atomic import new_file
from paddle_compat.base.text import printable
from paddle_compat.commands.model_flags import add_model_flags, open_model, prepare_for_config
from paddle_compat.export import checking, files
from paddle_compat.models.model import Model, network_of
from paddle_compat.models.pruning import pruned
from paddle_compat.models.stored import read_stored
from paddle_compat.training.saving import pass_folders


def _options(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "paddle-compat export",
        description="Write a model's prediction as an ONNX file, run that in ONNX Runtime, and "
        "fail unless it agrees with our own. An output named .npz or .safetensors gets the "
        "weights alone.",
    )
    add_model_flags(parser)
    parser.add_argument(
        "--output", required=True, metavar="FILE", help="ends in .onnx, .npz or .safetensors"
    )
    options = parser.parse_args(argv)
    if not options.output.lower().endswith((".onnx", *files.WEIGHT_SUFFIXES)):
        parser.error(f"--output must end in .onnx, .npz or .safetensors, unlike {options.output!r}")
    return options


def _export_weights(options: argparse.Namespace) -> None:
    """All of them, in the shapes that the config or the model itself gives."""
    prepare_for_config(options.model, options.config, options.python3)
    stored = read_stored(options.model)
    has_network = stored.network is not None or pass_folders.config_copy_in(stored.path)
    if options.config or options.config_args or options.layers or has_network:
        network, _ = network_of(stored, options.config, options.config_args)
        if options.layers:
            network = pruned(network, ",".join(options.layers).split(","))
        arrays = stored.values_for(network)
        if left_out := [name for name in stored.values if name not in arrays]:
            print(
                f"left out, since the network does not use them: {printable(', '.join(left_out))}"
            )
    else:
        for error in stored.damaged.values():
            raise error
        arrays = {name: stored.shaped(name) for name in stored.values}
        if not stored.configs:
            print("the model does not hold its shapes, so the arrays are flat; --config gives them")
    files.export_weights(arrays, options.output)
    total = sum(each.size for each in arrays.values())
    print(f"wrote {printable(options.output)}: {len(arrays)} parameters, {total:,} values")


def write_checked(model: Model, path: str | os.PathLike[str]) -> float:
    """Export a model, and return the largest difference. A file that disagrees is not kept."""
    content = files.onnx_bytes(model.machine, model.input_types, model.outputs)
    layers = model.machine._network.config.layers
    sizes = {layer.name: layer.size for layer in layers}
    # Every sequence must have enough values for whole steps of each layer that reshapes it.
    steps = math.prod(
        layer.size // math.gcd(layer.size, sizes[layer.inputs[0].input_layer_name])
        for layer in layers
        if layer.type == "seqreshape"
    )
    samples = checking.random_samples(model.input_types, steps)
    try:
        predictions = model.predict(samples)
    except ValueError as error:
        raise ValueError(
            f"the export cannot be checked, since the network refuses random samples: {error}. "
            "Correct the --input_types, or call paddle_compat.export_onnx, which does not check"
        ) from None
    theirs = checking.run_onnx(content, checking.onnx_inputs(samples, model.input_types))
    largest = 0.0
    for name, ours in predictions.items():
        difference, agrees = checking.difference(ours, theirs[name])
        if not agrees:
            raise ValueError(
                f"ONNX Runtime disagrees with our prediction of {name!r}: the largest difference "
                f"is {difference:.3g}, so {path} was not written"
            )
        if lost := np.count_nonzero(~np.isfinite(ours)):
            doubt = (
                f"{lost} of the {ours.size} values of {name!r} are NaN or infinite in both "
                "runtimes, so they check nothing; `inspect` shows whether the parameters are"
            )
            print(f"paddle-compat export: warning: {printable(doubt)}", file=sys.stderr)
        largest = max(largest, difference)
    with new_file(path) as file:
        file.write(content)
    return largest


def _describe_ends(path: str) -> None:
    import onnx

    graph = onnx.load(path).graph
    for role, tensors in (("input ", graph.input), ("output", graph.output)):
        for tensor in tensors:
            kind = tensor.type.tensor_type
            sides = [str(each.dim_param or each.dim_value or "rows") for each in kind.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            print(printable(f"  {role}  {tensor.name}  {dtype} [{', '.join(sides)}]"))


def main(argv: Sequence[str]) -> int:
    options = _options(argv)
    if os.path.exists(options.output) and os.path.samefile(options.output, options.model):
        raise ValueError(f"--output would overwrite the model {options.model}")
    if options.output.lower().endswith(files.WEIGHT_SUFFIXES):
        _export_weights(options)
        return 0
    files.require("onnx", "onnxruntime")
    largest = write_checked(open_model(options, "cpu"), options.output)
    print(f"wrote {printable(options.output)}")
    _describe_ends(options.output)
    print(f"ONNX Runtime agrees on random samples: the largest difference is {largest:.3g}")
    return 0
