"""Exporters of the layers that find objects: the single-shot detector's, and region pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from paddle_compat.base.geometry import Image, Pair
from paddle_compat.export.activations import activate
from paddle_compat.export.context import Context, exports
from paddle_compat.export.nodes import FLOAT, Nodes
from paddle_compat.export.values import Refusal, Value
from paddle_compat.nn.layers.detection import DETECTION_SIZE, prior_boxes


def _image_of(c: Context, index: int, fallback: Pair) -> Image:
    """However many channels an input has, of its own frame or else of `fallback`."""
    value = c.inputs[index]
    frame = value.frame if all(value.frame) else fallback
    if not all(frame) or value.size % math.prod(frame):
        name = c.config.inputs[index].input_layer_name
        raise Refusal(f"its input {name!r} has no height and width that fit its size")
    return Image(value.size // math.prod(frame), *frame)


def _declared_frame(c: Context) -> Pair:
    """That of the first input's config."""
    name = c.config.inputs[0].input_layer_name
    return next((each.height, each.width) for each in c.model.layers if each.name == name)


@exports("priorbox")
def _priors(c: Context) -> Value:
    c.require_whole_batch()
    cells, image = _image_of(c, 0, _declared_frame(c)), _image_of(c, 1, (0, 0))
    boxes = prior_boxes(c.config.inputs[0].priorbox_conf, cells.frame, image.frame)
    return Value(c.g.constant(boxes), boxes.size)


def _by_prior(c: Context, maps: Sequence[int], pixels: list[int], priors: int, each: int) -> str:
    """These inputs side by side, pixel by pixel, as [images, priors, each]."""
    g, values = c.g, [c.inputs[index] for index in maps]
    if sum(value.size for value in values) != priors * each or any(x.lengths for x in values):
        raise Refusal(f"its maps must give {each} values for each of {priors} prior boxes")
    parts = [
        g.Flatten(g.Transpose(value.split(g, -1, count), perm=[0, 2, 1]))
        for value, count in zip(values, pixels, strict=True)
    ]
    return g.Reshape(g.Concat(*parts, axis=1), [0, priors, each])


def _decoded(g: Nodes, offsets: str, priors: str) -> str:
    """The corners of each box."""
    low, high, variances = (g.columns(priors, *part) for part in ((0, 2), (2, 2), (4, 4)))
    shifts, growths = g.node("Split", [g.Mul(offsets, variances)], 2, axis=-1)
    sides = g.Sub(high, low)
    centres = g.Add(g.Mul(shifts, sides), g.Mul(g.Add(low, high), 0.5))
    reach = g.Mul(g.Mul(g.Exp(growths), sides), 0.5)
    return g.Concat(g.Sub(centres, reach), g.Add(centres, reach), axis=-1)


def _zeros_like(g: Nodes, x: str) -> str:
    return g.ConstantOfShape(g.Shape(x))


def _only_best(g: Nodes, chances: str, count: int) -> tuple[str, str]:
    """With 0 for all but the `count` highest along the last axis; and those places, best first."""
    best, places = g.node("TopK", [chances, [count]], 2)
    return g.ScatterElements(_zeros_like(g, chances), places, best, axis=-1), places


@exports("detection_output")
def _detections(c: Context) -> Value:
    """A box that is dropped gets the chance 0, so the shapes are fixed until the last step."""
    c.require_whole_batch()
    g, conf, count = c.g, c.config.inputs[0].detection_output_conf, c.inputs[0].size // 8
    maps, classes = np.arange(1, len(c.inputs)).reshape(2, -1).tolist(), conf.num_classes
    pixels = [_image_of(c, index, (conf.height, conf.width)).pixels for index in maps[0]]
    boxes = _decoded(g, _by_prior(c, maps[0], pixels, count, 4), c.inputs[0].split(g, count, 8))
    chances = activate(g, _by_prior(c, maps[1], pixels, count, classes), "softmax")
    chances = g.Mul(chances, 1.0 * (np.arange(classes) != conf.background_id))

    each = min(conf.nms_top_k or count, count)
    chances, ranked = _only_best(g, g.Transpose(chances, perm=[0, 2, 1]), each)
    limits = [min(conf.nms_threshold, 1.0)], [max(conf.confidence_threshold, 0.0)]
    alone = g.NonMaxSuppression(boxes, chances, [each], *limits)
    chances = g.ScatterND(_zeros_like(g, chances), alone, g.GatherND(chances, alone))
    chances = g.Flatten(g.GatherElements(chances, ranked, axis=2))
    chances, _ = _only_best(g, chances, min(conf.keep_top_k or classes * each, classes * each))

    found = g.Transpose(g.NonZero(chances))  # Each row is an image, and a place among its chances.
    priors = g.GatherND(g.Unsqueeze(g.Flatten(ranked), [2]), found)
    corners = g.GatherND(boxes, g.Concat(g.columns(found, 0, 1), priors, axis=1))
    columns = (
        g.Cast(g.Div(found, [1, each]), to=FLOAT),  # the image and the class
        g.GatherND(g.Unsqueeze(chances, [2]), found),
        g.Clip(corners, 0.0, 1.0),
    )
    return Value(g.Concat(*columns, axis=1), DETECTION_SIZE)


@exports("roi_pool")
def _region_pooling(c: Context) -> Value:
    c.require_whole_batch()
    g, (maps, regions), conf = c.g, c.inputs, c.config.inputs[0].roi_pool_conf
    declared = _declared_frame(c)
    image = _image_of(c, 0, declared if all(declared) else (conf.height, conf.width))
    output = Image(image.channels, conf.pooled_height, conf.pooled_width)
    [rows] = regions.like(regions.dense(g)).zero_padded(g)
    tensor = g.MaxRoiPool(
        maps.as_planes(g, image),
        g.Reshape(g.columns(rows, 0, 5), [-1, 5]),
        pooled_shape=output.frame,
        spatial_scale=conf.spatial_scale,
    )
    return regions.from_planes(g, tensor, output)
