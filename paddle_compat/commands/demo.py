"""`paddle-compat demo`: train a small network on images, and draw the result."""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paddle_compat import Feeder, datasets, dense_vector, export_onnx, integer_value
from paddle_compat import swig_paddle as api
from paddle_compat.api.machine import GradientMachine
from paddle_compat.commands.demo_picture import PassResult, draw
from paddle_compat.commands.reader_flags import column
from paddle_compat.config import helpers as layers
from paddle_compat.config import parse_config
from paddle_compat.datasets import Dataset
from paddle_compat.datasets.dataset import Block
from paddle_compat.datasets.image_files import MixedImagesError
from paddle_compat.devices import get_device
from paddle_compat.progress import progress_bar
from paddle_compat.training.saving.parameter_tar import write_tar

_BATCH_SIZE = 100
_MIXED_SIDE = 32
_MOST_CLASSES = 10_000
_ERROR = "classification_error_evaluator"


def _options(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "paddle-compat demo",
        description="Train a network with two hidden layers of 100, save it, and draw the result.",
    )
    parser.add_argument(
        "--data",
        metavar="DIR",
        help="labelled images, such as MNIST's IDX files (default: 5,000 MNIST digits)",
    )
    parser.add_argument(
        "--label", type=column, metavar="COLUMN", help="in a table: the label's name or position"
    )
    parser.add_argument("--device", default="cpu", metavar="NAME", help="cpu, cuda, cuda:1, opencl")
    parser.add_argument("--passes", type=int, default=10, metavar="N", help="default: 10")
    parser.add_argument(
        "--output", default="demo-output", metavar="DIR", help="default: demo-output"
    )
    options = parser.parse_args(argv)
    if options.passes < 1:
        parser.error("--passes must be at least 1")
    if options.label is not None and options.data is None:
        parser.error("--label needs --data")
    return options


def _load(path: str | None, **options: Any) -> tuple[Dataset, Dataset, list[Block]]:
    """The two splits, and the arrays of each."""
    try:
        if path is None:
            train, test = datasets.read_digits("train"), datasets.read_digits("test")
        else:
            train, test = datasets.read_train_test(path, **options)
        return train, test, [train.arrays(), test.arrays()]
    except MixedImagesError:
        print(f"the images differ, so all are read in colour at {_MIXED_SIDE} x {_MIXED_SIDE}")
        return _load(path, **options, size=_MIXED_SIDE, mode="RGB")


def _classes(path: str | None, labels: np.ndarray | None) -> np.ndarray:
    if labels is not None and labels.ndim == 2:
        is_one_hot = np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()
        labels = labels.argmax(axis=1) if is_one_hot else None
    if labels is None or labels.min() < 0 or labels.max() >= _MOST_CLASSES:
        raise ValueError(f"{path}: the demo needs a class from 0 to 9999 for each sample")
    return labels


def _read(path: str | None, **options: Any) -> tuple[Dataset, Dataset, int]:
    """Both splits in memory, scaled so that no value is above 1; and the number of classes."""
    train, test, blocks = _load(path, **options)
    if not (len(train) and len(test)):
        raise ValueError(f"{path} has {len(train)} training and {len(test)} test samples: too few")
    if train.size != test.size:
        raise ValueError(f"{path}: training samples have {train.size} values, others {test.size}")
    if not all(np.isfinite(values).all() for values, _ in blocks):
        raise ValueError(f"{path}: some values are NaN or infinite")
    arrays = [(values, _classes(path, labels)) for values, labels in blocks]
    if len(np.unique(arrays[0][1])) < 2:
        raise ValueError(f"{path}: every training sample has the same class")
    classes = 1 + max(int(labels.max()) for _, labels in arrays)
    # Files are often sorted by class, which a short shuffle buffer would not undo.
    order = np.random.default_rng(0).permutation(len(train))
    arrays[0] = (arrays[0][0][order], arrays[0][1][order])
    largest = max(float(arrays[0][0].max()), -float(arrays[0][0].min())) or 1.0
    train, test = (
        datasets.from_arrays(values.reshape(-1, *train.shape), labels, train.label_names)
        for values, labels in arrays
    )
    return train.scaled(1 / largest), test.scaled(1 / largest), classes


def _config(inputs: int, classes: int, samples: int) -> Any:
    def network() -> None:
        layers.settings(
            batch_size=_BATCH_SIZE,
            learning_method=layers.AdamOptimizer(),
            learning_rate=3e-3,
            learning_rate_schedule="exp",  # Down to a tenth over the whole run.
            learning_rate_decay_a=0.1,
            learning_rate_decay_b=samples,
        )
        hidden = layers.data_layer("pixels", inputs)
        for _ in range(2):
            hidden = layers.fc_layer(hidden, 100, act=layers.ReluActivation())
        scores = layers.fc_layer(hidden, classes, act=layers.SoftmaxActivation(), name="scores")
        layers.outputs(layers.classification_cost(scores, layers.data_layer("label", classes)))

    return parse_config(network)


def _train_pass(
    machine: GradientMachine, updater: api.ParameterUpdater, feeder: Feeder, bar: Any
) -> float:
    evaluator = machine.makeEvaluator()
    out = api.Arguments.createArguments(0)
    updater.startPass()
    for args in feeder:
        machine.forwardBackward(args, out, updater.startBatch(args.num_samples))
        machine.eval(evaluator)
        updater.finishBatch(out.sum())
        bar.update(args.num_samples)
    updater.finishPass()
    return 1 - evaluator.getValue(_ERROR)


def _test(machine: GradientMachine, feeder: Feeder) -> tuple[float, np.ndarray]:
    """The accuracy, and each sample's predicted class."""
    evaluator = machine.makeEvaluator()
    predictions = []
    for args in feeder:
        machine.forwardTest(args)
        machine.eval(evaluator)
        scores = np.asarray(machine.getLayerOutputs("scores")["scores"]["value"])
        predictions.append(scores.argmax(axis=1))
    return 1 - evaluator.getValue(_ERROR), np.concatenate(predictions)


def _use_device(name: str) -> str:
    device = get_device(name)
    if device.is_gpu:
        os.environ["PADDLE_COMPAT_DEVICE"] = device.kind
    api.initPaddle(f"--use_gpu={int(device.is_gpu)}", f"--gpu_id={device.index}")
    return device.name


def main(argv: Sequence[str]) -> int:
    options = _options(argv)
    if importlib.util.find_spec("matplotlib") is None:
        raise ModuleNotFoundError("the demo needs its extra: pip install 'paddle-compat[demo]'")
    device = _use_device(options.device)
    table_options = {} if options.label is None else {"label": options.label}
    train, test, classes = _read(options.data, **table_options)
    output = Path(options.output)
    output.mkdir(parents=True, exist_ok=True)
    print(f"training {train.size}-100-100-{classes} on {len(train):,} samples, on {device}")

    samples = options.passes * len(train)
    config = _config(train.size, classes, samples)
    machine = GradientMachine.createFromConfigProto(config.model_config)
    machine.randParameters()
    updater = api.ParameterUpdater.createLocalUpdater(config.opt_config)
    updater.init(machine)
    slots = [dense_vector(train.size), integer_value(classes)]
    train_feeder = Feeder(train, slots, _BATCH_SIZE, shuffle=10 * _BATCH_SIZE, seed=1)
    test_feeder = Feeder(test, slots, 10 * _BATCH_SIZE)

    history = []
    began = time.perf_counter()
    with progress_bar(
        total=samples, unit=" samples", unit_scale=True, leave=False, disable=None
    ) as bar:
        for number in range(1, options.passes + 1):
            train_accuracy = _train_pass(machine, updater, train_feeder, bar)
            accuracy, predictions = _test(machine, test_feeder)
            history.append(PassResult(train_accuracy, accuracy))
            bar.write(
                f"pass {number:2}  train {train_accuracy:.3f}  test {accuracy:.3f}", sys.stdout
            )
    print(f"trained in {time.perf_counter() - began:.1f} s")

    weights = machine._network.weights
    write_tar(output / "model.tar", [(each.config, each.value.read()) for each in weights])
    draw(output / "result.png", test, predictions, history)
    print(f"saved {output / 'model.tar'} and {output / 'result.png'}")
    try:
        export_onnx(machine, slots, output / "model.onnx")
        print(f"saved {output / 'model.onnx'}")
    except ModuleNotFoundError as error:
        print(f"no model.onnx: {error}")
    print(f"test accuracy {accuracy:.3f}")
    return 0
