"""The single-shot detector (SSD)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.graph import LayerOutput, Layers, layer_list
from paddle_compat.config.layers.extents import image_of
from paddle_compat.config.layers.regions import framed_image
from paddle_compat.config.values import positive

# A detection is its image, its class, its probability and its four corners.
_DETECTION_SIZE = 7


@define("layer", prefix="priorbox")
def priorbox_layer(
    input: LayerOutput,
    image: LayerOutput,
    aspect_ratio: Sequence[float],
    variance: Sequence[float],
    min_size: Sequence[int],
    max_size: Sequence[int] = (),
    name: str = AUTO_NAME,
) -> LayerOutput:
    """The prior boxes around each pixel of `input`, as one row for the whole batch.

    They are a square of `min_size`, a larger one if there is a `max_size`, and a wide and a tall
    box for each aspect ratio. `num_filters` of the result is four times their number.
    """
    corners = 4 * (1 + len(max_size) + 2 * len(aspect_ratio))
    output = add_layer(
        name,
        "priorbox",
        [input, image],
        size=image_of(name, input, None).pixels * corners * 2,
        min_size=min_size,
        max_size=max_size,
        aspect_ratio=aspect_ratio,
        variance=variance,
    )
    output.num_filters = corners
    return output


@builds("priorbox")
def _prior_boxes(
    layer: Draft,
    min_size: Sequence[int],
    max_size: Sequence[int],
    aspect_ratio: Sequence[float],
    variance: Sequence[float],
) -> None:
    framed_image(layer.name, layer.inputs(2)[1])
    if len(variance) != 4 or not len(min_size) or len(max_size) not in (0, len(min_size)):
        raise ValueError(
            f"{layer.name!r} needs 4 variances, a min_size, and as many of max_size or none"
        )
    conf = {"min_size": min_size, "max_size": max_size}
    layer.describe(0, priorbox_conf={**conf, "aspect_ratio": aspect_ratio, "variance": variance})


def _maps(name: str, offsets: Layers, scores: Layers) -> list[LayerOutput]:
    offsets, scores = layer_list(name, offsets), layer_list(name, scores)
    if len(offsets) != len(scores):
        raise ValueError(f"{name!r} has {len(offsets)} of input_loc, but {len(scores)} input_conf")
    return offsets + scores


def _check_maps(layer: Draft, other_inputs: int, conf: dict[str, Any]) -> None:
    layer.inputs(other_inputs + 2 * positive(conf["input_num"], f"{layer.name!r}: input_num"))
    if not 0 <= conf["background_id"] < conf["num_classes"]:
        raise ValueError(f"{layer.name!r}: background_id must be one of its classes")


@define("cost", prefix="multibox_loss")
def multibox_loss_layer(
    input_loc: Layers,
    input_conf: Layers,
    priorbox: LayerOutput,
    label: LayerOutput,
    num_classes: int,
    overlap_threshold: float = 0.5,
    neg_pos_ratio: float = 3.0,
    neg_overlap: float = 0.5,
    background_id: int = 0,
    name: str = AUTO_NAME,
) -> LayerOutput:
    """The loss of a detector's offsets and class scores. Every row holds that of the whole batch.

    Each image has a sequence of labels: a class, four corners, and whether it is difficult.
    """
    maps = _maps(name, input_loc, input_conf)
    return add_layer(
        name,
        "multibox_loss",
        [priorbox, label, *maps],
        input_num=len(maps) // 2,
        num_classes=num_classes,
        overlap_threshold=overlap_threshold,
        neg_pos_ratio=neg_pos_ratio,
        neg_overlap=neg_overlap,
        background_id=background_id,
    )


@builds("multibox_loss")
def _multibox_loss(
    layer: Draft,
    input_num: int,
    num_classes: int,
    overlap_threshold: float,
    neg_pos_ratio: float,
    neg_overlap: float,
    background_id: int,
) -> None:
    conf = {key: value for key, value in locals().items() if key != "layer"}
    _check_maps(layer, 2, conf)
    layer.describe(0, multibox_loss_conf=conf)
    layer.set(1)


@define("layer", prefix="detection_output")
def detection_output_layer(
    input_loc: Layers,
    input_conf: Layers,
    priorbox: LayerOutput,
    num_classes: int,
    nms_threshold: float = 0.45,
    nms_top_k: int = 400,
    keep_top_k: int = 200,
    confidence_threshold: float = 0.01,
    background_id: int = 0,
    name: str = AUTO_NAME,
) -> LayerOutput:
    """A row for each box that is found: its image, its class, its probability and its corners.

    Of the `nms_top_k` most likely boxes of a class, it drops those that overlap a better one by
    more than `nms_threshold`. It then keeps the `keep_top_k` most likely of each image.
    """
    maps = _maps(name, input_loc, input_conf)
    return add_layer(
        name,
        "detection_output",
        [priorbox, *maps],
        size=keep_top_k * _DETECTION_SIZE or None,
        input_num=len(maps) // 2,
        num_classes=num_classes,
        nms_threshold=nms_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        confidence_threshold=confidence_threshold,
        background_id=background_id,
    )


@builds("detection_output")
def _detection_output(
    layer: Draft,
    input_num: int,
    num_classes: int,
    nms_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    confidence_threshold: float,
    background_id: int,
) -> None:
    conf = {key: value for key, value in locals().items() if key != "layer"}
    _check_maps(layer, 1, conf)
    layer.describe(0, detection_output_conf=conf)
