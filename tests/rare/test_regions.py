"""The image layers that work on regions and across channels, against NumPy."""

import numpy as np
import pytest

from paddle_compat.config import helpers as h
from paddle_compat.constants import PARAMETER_VALUE
from paddle_compat.swig_paddle import GradientMachine
from support.networks import (
    assert_gradients,
    batch_of,
    cost_and_input_gradients,
    machine_of,
    model_of,
    output_of,
    scalar_cost,
)

IMAGES = np.random.default_rng(0).normal(size=(2, 3, 4, 6)).astype("f4")
IMAGES[1, 2, 0, 0] = 5
ROWS = IMAGES.reshape(2, -1)


def image():
    return h.data_layer("image", 72, height=4, width=6)


def features():
    return h.img_conv_layer(image(), 1, 3, act=h.TanhActivation())


@pytest.mark.parametrize(("axis", "width"), [(1, 72), (2, 18), (3, 3)])
def test_switch_order(device, axis, width):
    machine = machine_of(lambda: h.switch_order_layer(image(), reshape_axis=axis))
    expected = IMAGES.transpose(0, 2, 3, 1).reshape(-1, width)
    np.testing.assert_array_equal(output_of(machine, batch_of(ROWS)), expected)
    machine = machine_of(lambda: scalar_cost(h.switch_order_layer(features(), reshape_axis=axis)))
    assert_gradients(machine, batch_of(ROWS))


def test_switch_order_of_volumes():
    machine = machine_of(lambda: h.switch_order_layer(h.data_layer("x", 72, 2, 2, 6), None, 3))
    expected = IMAGES.transpose(0, 2, 3, 1).reshape(-1, 3)
    np.testing.assert_array_equal(output_of(machine, batch_of(ROWS)), expected)


def test_a_sub_region_may_be_empty_or_reach_outside(device):
    machine = machine_of(lambda: h.scale_sub_region_layer(image(), h.data_layer("box", 6), -2))
    boxes = np.array([[2, 9, 0, 2, 5, 6], [1, 3, 1, 4, 4, 3]], float)
    expected = IMAGES.copy()
    expected[0, 1:, :2, 4:] *= -2
    assert np.array_equal(output_of(machine, batch_of(ROWS, boxes)), expected.reshape(2, -1))


def regions(source):
    return h.roi_pool_layer(source, h.data_layer("regions", 5), 3, 2, spatial_scale=0.5)


def test_regions_in_any_order_and_partly_outside(device):
    boxes = np.array([[1, 0, 0, 10, 6], [0, 4, 2, 4, 2], [1, 6, -4, 16, 2]], float)
    expected = np.zeros((3, 3, 2, 3), "f4")
    expected[0] = IMAGES[1].reshape(3, 2, 2, 3, 2).max(axis=(2, 4))
    expected[1] = IMAGES[0, :, 1:2, 2:3]
    expected[2, :, 1, 0] = IMAGES[1, :, :2, 3:5].max(axis=(1, 2))
    expected[2, :, 1, 1] = IMAGES[1, :, :2, 5].max(axis=1)
    found = output_of(machine_of(lambda: regions(h.addto_layer(image()))), batch_of(ROWS, boxes))
    np.testing.assert_array_equal(found, expected.reshape(3, -1))

    machine = machine_of(lambda: h.sum_cost(regions(image())))
    _, gradient = cost_and_input_gradients(machine, batch_of(ROWS, boxes), 0)
    wins = np.equal.outer(ROWS, expected.ravel()).sum(axis=2)
    assert wins[:, ::24].any()
    wins[:, ::24] = 0  # The legacy gives the top left pixel none.
    np.testing.assert_array_equal(gradient, wins)


@pytest.mark.parametrize("box", [[2, 0, 0, 1, 1], [-1, 0, 0, 1, 1], [0, 0, np.nan, 1, 1]])
def test_a_region_in_no_image_is_refused(box):
    with pytest.raises(ValueError, match=r"region 0.*none of the 2 images"):
        output_of(machine_of(lambda: regions(image())), batch_of(ROWS, np.array([box], float)))


def test_cross_channel_norm_is_exact_while_its_scales_are_equal(device):
    machine = machine_of(lambda: scalar_cost(h.cross_channel_norm_layer(features(), "norm")))
    [scales] = [each for each in machine.getParameters() if each.getName() == "_norm.w0"]
    scales.getBuf(PARAMETER_VALUE).copyFromNumpyArray(np.full(3, 0.5, "f4"))
    assert_gradients(machine, batch_of(ROWS))


def test_the_mask_has_the_place_of_each_maximum(device):
    def build():
        pool = h.img_pool_layer(image(), 3, pool_type=h.MaxWithMaskPooling(), stride=2, padding=1)
        return [pool, h.get_output_layer(pool, "mask")]

    pooled, mask = (each["value"] for each in machine_of(build).forwardTest(batch_of(ROWS)))
    picked = np.take_along_axis(IMAGES.reshape(6, -1), mask.reshape(6, -1).astype(int), axis=1)
    np.testing.assert_array_equal(picked.reshape(2, -1), pooled)


def test_the_types_of_mkldnn_compute_what_the_plain_ones_do():
    def build():
        pooled = h.img_pool_layer(h.img_cmrnorm_layer(features(), 3, scale=0.6), 2)
        return h.fc_layer(h.concat_layer([h.addto_layer([pooled, pooled]), pooled]), 2)

    plain, model = machine_of(build), model_of(build)
    for layer in model.layers[1:]:
        layer.type = "mkldnn_" + {"exconv": "conv", "norm": "lrn"}.get(layer.type, layer.type)
        if layer.active_type in ("tanh", "relu"):
            layer.active_type = f"mkldnn_{layer.active_type}"
    model.layers[2].inputs[0].norm_conf.scale = 0.6
    machine = GradientMachine.createFromConfigProto(model)
    for ours, theirs in zip(machine.getParameters(), plain.getParameters(), strict=True):
        ours.getBuf(PARAMETER_VALUE).copyFrom(theirs.getBuf(PARAMETER_VALUE))
    np.testing.assert_allclose(
        *(output_of(each, batch_of(ROWS)) for each in (machine, plain)), 1e-5
    )
