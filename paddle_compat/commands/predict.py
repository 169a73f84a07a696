"""`paddle-compat predict`: a saved model's predictions for a data file."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from fractions import Fraction
from inspect import signature

import numpy as np

from paddle_compat.base import atomic
from paddle_compat.base.text import printable
from paddle_compat.commands.model_flags import add_model_flags, open_model
from paddle_compat.commands.prediction_files import NO_CLASS, CsvWriter, NpyWriter
from paddle_compat.commands.prediction_scores import Score
from paddle_compat.commands.reader_flags import add_reader_flags, reader_options
from paddle_compat.datasets import Dataset, read_dataset
from paddle_compat.datasets.detect import find_reader
from paddle_compat.datasets.source import Source
from paddle_compat.feeding.input_types import DataType, InputType, spelling
from paddle_compat.models.model import Model
from paddle_compat.progress import progress_bar


def _number(text: str) -> float:
    try:
        return float(Fraction(text))
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"{text!r} is no number such as 0.5 or 1/255") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "paddle-compat predict",
        description="Write a saved model's predictions, and print its accuracy on labelled data.",
    )
    add_model_flags(parser)
    parser.add_argument("data", metavar="DATA", help="any file or folder that `inspect` describes")
    parser.add_argument("--output", required=True, metavar="FILE", help="ends in .csv or .npy")
    parser.add_argument("--scale", type=_number, help="multiplies each value, as in 1/255")
    parser.add_argument("--offset", type=_number, default=0.0, help="is added after that")
    parser.add_argument("--device", default="cpu", metavar="NAME", help="cpu, cuda, cuda:1, opencl")
    add_reader_flags(parser)
    return parser


def _warn(text: str) -> None:
    print(f"paddle-compat predict: warning: {printable(text)}", file=sys.stderr)


def _fitted(model: Model, data: Dataset) -> Model:
    """The same network, taking the flat samples of `data`."""
    if len(model.input_types) != 1:
        raise ValueError(
            f"the outputs need the inputs {', '.join(model.input_types)}, but a data file has one; "
            "choose other --layers, or use load_model from Python"
        )
    ((name, slot),) = model.input_types.items()
    is_ids = slot.type == DataType.Index
    step = 1 if is_ids else slot.dim
    if slot.seq_type > 1 or (data.size % step if slot.seq_type else data.size != step):
        hint = {
            -1: "; if the table has no labels, give --label none",
            1: "; if a column holds the labels, name it with --label",
        }.get(data.size - step, "")
        raise ValueError(
            f"a sample of the data has {data.size} values, "
            f"but the input {name!r} is {spelling(slot)}{hint}"
        )
    # A layer that reads sparse rows gives the same for those rows written out.
    slot = slot if is_ids else InputType(slot.dim, slot.seq_type, DataType.Dense)
    return Model(model.machine, {name: slot}, [name])


def _samples(values: np.ndarray, slot: InputType) -> Iterator[tuple[np.ndarray]]:
    if slot.type != DataType.Index:
        return zip(values.reshape(len(values), -1, slot.dim) if slot.seq_type else values)
    if not (values % 1 == 0).all():
        raise ValueError(f"the input is {spelling(slot)}, but the data has more than whole numbers")
    ids = values.astype(np.int64)
    return zip(ids if slot.seq_type else ids[:, 0])


def _classes(rows: np.ndarray, activation: str, has_classes: bool) -> np.ndarray | None:
    """The class that each row chooses; None if the rows are not scores of classes."""
    if rows.dtype.kind == "i":
        return rows[:, 0]  # Where there are several, the best comes first.
    if rows.shape[1] == 1 and activation == "sigmoid" and has_classes:
        chosen = (rows[:, 0] > 0.5).astype(np.int64)
    elif rows.shape[1] > 1 and (activation == "softmax" or has_classes):
        chosen = rows.argmax(axis=1)
    else:
        return None
    return np.where(np.isnan(rows).any(axis=1), NO_CLASS, chosen)


def _lists_of_finds(model: Model) -> set[str]:
    """The layers that give any number of boxes or words for a sample, and so choose no class."""
    config = model.machine._network.config
    searches = (each for each in config.sub_models if each.HasField("generator"))
    names = {link.link_name for each in searches for link in each.out_links}
    return names | {each.name for each in config.layers if each.type == "detection_output"}


def _predict(model: Model, data: Dataset, writer: CsvWriter | NpyWriter, scored: set[str]) -> Score:
    """`scored` are the layers that labels may be compared with."""
    score, (slot,), lists = Score(), model.input_types.values(), _lists_of_finds(model)
    activations = {each.name: each.active_type for each in model.machine._network.config.layers}
    total = None if callable(data._count) else len(data)  # Counting could take a whole pass.
    with progress_bar(total=total, unit=" samples", leave=False, disable=None) as bar:
        for values, labels in data._blocks():
            predicted = model._predict_from(score.samples, _samples(values, slot))
            outputs = {name: np.column_stack([rows]) for name, rows in predicted.items()}
            if len({len(rows) for rows in outputs.values()}) > 1:
                raise ValueError("the outputs have different numbers of rows; choose with --layers")
            has_classes = labels is not None and labels.ndim == 1
            chosen = {
                name: _classes(rows, activations[name], has_classes and name in scored)
                for name, rows in outputs.items()
                if name not in lists
            }
            classes = {name: ids for name, ids in chosen.items() if ids is not None}
            writer.write(outputs, classes)
            name = next(iter([*classes, *(each for each in outputs if each in scored), *outputs]))
            is_scored = name in classes or name in scored
            score.add(len(values), outputs[name], classes.get(name), labels if is_scored else None)
            bar.update(len(values))
    return score


def _read(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Dataset:
    """`--label-names` names the model's classes, also where the reader has no use for it."""
    given = vars(options).copy()
    names = given.pop("label_names", None)
    chosen = reader_options(parser, argparse.Namespace(**given), options.data)
    reader = find_reader(Source.of(options.data), chosen.get("split"), chosen.get("encoding"))
    if (
        names
        and "label_names" in signature(reader).parameters
        and chosen.get("label", 0) is not None
    ):
        chosen["label_names"] = names
    data = read_dataset(options.data, **chosen)
    data.label_names = names or data.label_names
    if options.scale is None and not options.offset:
        return data
    return data.scaled(1.0 if options.scale is None else options.scale, options.offset)


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    output, kind = options.output, os.path.splitext(options.output)[1].lower()
    if kind not in (".csv", ".npy"):
        parser.error(f"--output must end in .csv or .npy, not be {output!r}")
    inputs = [options.data, options.model, options.config, vars(options).get("labels")]
    if os.path.realpath(output) in map(os.path.realpath, filter(None, inputs)):
        parser.error(f"--output would replace {output!r}, which is an input")
    model = open_model(options, options.device)
    data = _read(parser, options)
    scored = set() if options.layers else set(model.outputs) - _lists_of_finds(model)
    with atomic.new_file(output) as file:
        writer = NpyWriter(file) if kind == ".npy" else CsvWriter(file, data.label_names or ())
        score = _predict(_fitted(model, data), data, writer, scored)
        if not score.samples:
            raise ValueError(f"{options.data} has no samples")
        writer.finish()
    for doubt in score.doubts(data.label_names):
        _warn(doubt)
    print(printable(f"saved {output}: {score.samples} samples of {data._description}"))
    if result := score.result():
        print(result)
    return 0
