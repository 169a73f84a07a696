"""The windows of raw image layers, as in `Input("x", pool=Pool(...))`: a builder's keywords."""

from __future__ import annotations

from collections.abc import Sequence

from paddle_compat.config import source
from paddle_compat.config.calls import define
from paddle_compat.config.raw.inputs import Keywords, given


@define("low-level call")
def Conv(
    filter_size: int,
    channels: int,
    padding: int | None = None,
    stride: int | None = None,
    groups: int | None = None,
    filter_channels: int | None = None,
    output_x: int | None = None,
    img_size: int | None = None,
    caffe_mode: bool = True,
    filter_size_y: int | None = None,
    padding_y: int | None = None,
    stride_y: int | None = None,
    dilation: int | None = None,
    dilation_y: int | None = None,
) -> Keywords:
    """A convolution's window. `filter_channels`, `output_x` and `img_size` are always inferred."""
    if not dilation and dilation_y not in (None, 0, 1):
        source.warn("as in PaddlePaddle, dilation_y has no effect without a dilation")
    if not dilation:
        dilation = dilation_y = None
    return given(locals(), without=("filter_channels", "output_x", "img_size"))


@define("low-level call")
def Conv3D(
    filter_size: int,
    channels: int,
    padding: int | None = None,
    stride: int | None = None,
    groups: int | None = None,
    filter_channels: int | None = None,
    output_x: int | None = None,
    img_size: int | None = None,
    caffe_mode: bool = True,
    filter_size_y: int | None = None,
    padding_y: int | None = None,
    stride_y: int | None = None,
    filter_size_z: int | None = None,
    padding_z: int | None = None,
    stride_z: int | None = None,
) -> Keywords:
    """`Conv`, for volumes. As in PaddlePaddle, a 0 for y or z means the number of x."""
    window = given(locals(), without=("filter_channels", "output_x", "img_size", "caffe_mode"))
    return _like_x_if_zero(window)


def _like_x_if_zero(window: Keywords) -> Keywords:
    return {key: value for key, value in window.items() if value or not key.endswith(("_y", "_z"))}


def _pooling(keywords: Keywords) -> Keywords:
    if keywords["start"]:
        raise ValueError("a pooling window cannot have a `start`; use `padding`")
    return given(keywords, without=("start",))


@define("low-level call")
def Pool(
    pool_type: str,
    channels: int,
    size_x: int,
    size_y: int | None = None,
    start: int | None = None,
    stride: int | None = None,
    stride_y: int | None = None,
    padding: int | None = None,
    padding_y: int | None = None,
) -> Keywords:
    """The window of a `pool` layer."""
    return _pooling(locals())


@define("low-level call")
def Pool3d(
    pool_type: str,
    channels: int,
    size_x: int,
    size_y: int | None = None,
    size_z: int | None = None,
    start: int | None = None,
    stride: int | None = None,
    stride_y: int | None = None,
    stride_z: int | None = None,
    padding: int | None = None,
    padding_y: int | None = None,
    padding_z: int | None = None,
) -> Keywords:
    """`Pool`, for volumes. As in PaddlePaddle, a 0 for y or z means the number of x."""
    return _like_x_if_zero(_pooling(locals()))


@define("low-level call")
def Norm(
    norm_type: str,
    channels: int,
    size: int,
    scale: float,
    pow: float,
    output_x: int | None = None,
    img_size: int | None = None,
    blocked: bool | None = None,
) -> Keywords:
    """The window of a `norm` layer. The image's sides are always inferred."""
    if blocked:
        source.warn("as in PaddlePaddle 0.11, blocked has no effect on a Norm")
    return {
        "norm_type": norm_type,
        "channels": channels,
        "window": size,
        "scale": scale,
        "pow": pow,
    }


@define("low-level call")
def Image(channels: int, img_size: int | None = None) -> Keywords:
    """The channels of a `batch_norm` layer's input. `img_size` is always inferred."""
    return {"channels": channels}


@define("low-level call")
def MaxOut(channels: int, groups: int, img_size_x: int = 0, img_size_y: int = 0) -> Keywords:
    """The groups of a `maxout` layer. The image's sides are always inferred."""
    return {"channels": channels, "groups": groups}


@define("low-level call")
def Pad(
    channels: int, pad_c: Sequence[int], pad_h: Sequence[int], pad_w: Sequence[int]
) -> Keywords:
    """The margins of a `pad` layer, each before and after."""
    return given(locals())


@define("low-level call")
def SpatialPyramidPool(pool_type: str, pyramid_height: int, channels: int) -> Keywords:
    """The levels of an `spp` layer."""
    return given(locals())


@define("low-level call")
def BilinearInterp(out_size_x: int, out_size_y: int, channels: int) -> Keywords:
    """The new size, for a `bilinear_interp` layer."""
    return given(locals())


@define("low-level call")
def BlockExpand(
    channels: int,
    padding_x: int = 0,
    padding_y: int = 0,
    stride_x: int = 0,
    stride_y: int = 0,
    block_x: int = 0,
    block_y: int = 0,
    img_size_x: int = 0,
    img_size_y: int = 0,
    output_x: int = 0,
    output_y: int = 0,
) -> Keywords:
    """The blocks of a `blockexpand` layer. Their number is always inferred."""
    output_x = img_size_x and stride_x and 1 - (block_x - img_size_x - 2 * padding_x) // stride_x
    output_y = img_size_y and stride_y and 1 - (block_y - img_size_y - 2 * padding_y) // stride_y
    return given(locals())
