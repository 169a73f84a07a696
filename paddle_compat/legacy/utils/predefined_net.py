"""`paddle.utils.predefined_net`: VGG networks, for the batches that `preprocess_img` writes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from paddle_compat.config import language
from paddle_compat.datasets.source import Source
from paddle_compat.datasets.unpickle import load_pickle
from paddle_compat.errors import UnsupportError

_NAMES = language.names()
_config = SimpleNamespace(**_NAMES)


def image_data(
    data_dir: str,
    processed_image_size: int,
    overwrite: bool = False,
    color: bool = True,
    train_list: str = "batches/train.list",
    test_list: str = "batches/test.list",
    meta_file: str = "batches/batches.meta",
    use_jpeg: int = 1,
) -> dict[str, Any]:
    """Declares the project's `image_provider.processData` as the source, and describes the data."""
    meta_path = os.path.join(data_dir, meta_file)
    meta = load_pickle(Source.of(meta_path))
    arguments = {
        "meta": meta_path,
        "mean_img_size": meta["mean_image_size"],
        "img_size": processed_image_size,
        "num_classes": meta["num_classes"],
        "use_jpeg": use_jpeg != 0,
        "color": "color" if meta["color"] else "gray",
    }
    lists = (os.path.join(data_dir, name) for name in (train_list, test_list))
    _config.define_py_data_sources2(*lists, "image_provider", "processData", arguments)
    return {
        "image_size": processed_image_size,
        "num_classes": meta["num_classes"],
        "is_color": meta["color"],
    }


def get_extra_layer_attr(drop_rate: float) -> Any:
    return _config.ExtraLayerAttribute(drop_rate=drop_rate) if drop_rate else None


def image_data_layers(
    image_size: int, num_classes: int, is_color: bool = False, is_predict: bool = False
) -> tuple[Any, Any, int]:
    """The image's layer, the label's (None for prediction), and the number of channels."""
    channels = 3 if is_color else 1
    pixels = _config.data_layer("input", channels * image_size**2)
    return pixels, None if is_predict else _config.data_layer("label", 1), channels


def simple_conv_net(data_conf: Mapping[str, Any], is_color: bool = False) -> NoReturn:
    raise UnsupportError("simple_conv_net is not supported: 0.11 could not run it either")


def _normalised(name: str, layer: Any, channels: int, drop_rate: float) -> Any:
    relu, dropout = _config.ReluActivation(), get_extra_layer_attr(drop_rate)
    return _config.batch_norm_layer(
        layer, relu, name=name, num_channels=channels, layer_attr=dropout
    )


def conv_layer_group(
    prefix_num: int,
    num_layers: int,
    input: Any,
    input_channels: int,
    output_channels: int,
    drop_rates: Sequence[float] = (),
    strides: Sequence[int] = (),
    with_bn: Sequence[bool] = (),
) -> Any:
    """3 x 3 convolutions and one pooling. Dropout applies only where there is a batch norm."""
    columns = [drop_rates or [0] * num_layers, strides or [1] * num_layers]
    columns.append(with_bn or [False] * num_layers)
    if any(len(column) != num_layers for column in columns):
        raise ValueError(f"drop_rates, strides and with_bn need {num_layers} values, or none")
    layer = input
    for number, (drop_rate, stride, has_norm) in enumerate(zip(*columns, strict=True), start=1):
        name = f"conv{prefix_num}_{number}"
        layer = _config.img_conv_layer(
            layer,
            filter_size=3,
            num_filters=output_channels,
            name=name,
            num_channels=input_channels if number == 1 else output_channels,
            stride=stride,
            padding=1,
            act=_config.LinearActivation() if has_norm else _config.ReluActivation(),
        )
        if has_norm:
            layer = _normalised(f"{name}_bn", layer, output_channels, drop_rate)
    return _config.img_pool_layer(
        layer, 2, name=f"pool{prefix_num}", num_channels=output_channels, stride=2
    )


def vgg_conv_net(
    image_size: int,
    num_classes: int,
    num_layers: Sequence[int],
    channels: Sequence[int],
    strides: Sequence[Sequence[int]],
    with_bn: Sequence[Sequence[bool]],
    fc_dims: Sequence[int],
    drop_rates: Sequence[Sequence[float]],
    drop_rates_fc: Sequence[float] = (),
    is_color: bool = True,
    is_predict: bool = False,
) -> None:
    """Declares a whole network. `drop_rates_fc` has rates before, between and after `fc_dims`."""
    if len(drop_rates_fc) != len(fc_dims) + 1:
        raise ValueError(f"drop_rates_fc needs {len(fc_dims) + 1} values")
    layer, label, depth = image_data_layers(image_size, num_classes, is_color, is_predict)
    groups = zip(num_layers, channels, drop_rates, strides, with_bn, strict=True)
    for number, (count, width, *options) in enumerate(groups, start=1):
        layer, depth = conv_layer_group(number, count, layer, depth, width, *options), width  # type: ignore[arg-type]
    if drop_rates_fc[0]:
        layer = _config.dropout_layer(layer, drop_rates_fc[0], name="pool_dropped")
    for number, size in enumerate(fc_dims[:-1], start=1):
        dropout = get_extra_layer_attr(drop_rates_fc[number])
        layer = _config.fc_layer(
            layer, size, _config.ReluActivation(), f"fc{number}", layer_attr=dropout
        )
    layer = _config.fc_layer(layer, fc_dims[-1], _config.LinearActivation(), f"fc{len(fc_dims)}")
    layer = _normalised("fc_bn", layer, fc_dims[-1], drop_rates_fc[-1])
    scores = _config.fc_layer(layer, num_classes, _config.SoftmaxActivation(), "output")
    _config.outputs(
        scores if is_predict else _config.classification_cost(scores, label, name="cost")
    )


def vgg16_conv_net(
    image_size: int, num_classes: int, is_color: bool = True, is_predict: bool = False
) -> None:
    """As in 0.11, it takes three channels whatever `is_color` says."""
    counts = [2, 2, 3, 3, 3]
    vgg_conv_net(
        image_size,
        num_classes,
        num_layers=counts,
        channels=[64, 128, 256, 512, 512],
        strides=[()] * 5,
        with_bn=[[False] * (count - 1) + [True] for count in counts],
        fc_dims=[4096, 4096],
        drop_rates=[()] * 5,
        drop_rates_fc=[0, 0.5, 0.5],
        is_predict=is_predict,
    )


def small_vgg(data_conf: Mapping[str, Any], is_predict: bool = False) -> None:
    """For CIFAR-10. `data_conf` is what `image_data` returns."""
    counts = [2, 2, 3, 3]
    vgg_conv_net(
        data_conf["image_size"],
        data_conf["num_classes"],
        num_layers=counts,
        channels=[64, 128, 256, 512],
        strides=[()] * 4,
        with_bn=[[True] * count for count in counts],
        fc_dims=[512],
        drop_rates=[[0.3, 0], [0.4, 0], [0.4, 0.4, 0], [0.4, 0.4, 0]],
        drop_rates_fc=[0.5, 0.5],
        is_predict=is_predict,
    )


def training_settings(
    learning_rate: float = 0.1,
    batch_size: int = 128,
    algorithm: str = "sgd",
    momentum: float = 0.9,
    decay_rate: float = 0.001,
) -> None:
    """The two rates are for the mean of a batch's gradients, where `settings` takes their sum."""
    rate = learning_rate / batch_size
    _config.Settings(algorithm=algorithm, batch_size=batch_size, learning_rate=rate)
    _config.default_momentum(momentum)
    _config.default_decay_rate(decay_rate * batch_size)


# `from paddle.utils.predefined_net import *` also handed on the whole config language.
globals().update({name: value for name, value in _NAMES.items() if name not in globals()}, np=np)
