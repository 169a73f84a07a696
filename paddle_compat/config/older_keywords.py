"""Keywords that releases 0.8 to 0.10 had and later ones dropped."""

from __future__ import annotations

from typing import Any

from paddle_compat.config import source

_RENAMED = {
    ("conv_operator", "num_channel"): "num_channels",
    ("lstmemory_unit", "mixed_bias_attr"): "input_proj_bias_attr",
    ("lstmemory_unit", "mixed_layer_attr"): "input_proj_layer_attr",
    ("lstmemory_group", "mixed_bias_attr"): "input_proj_bias_attr",
    ("lstmemory_group", "mixed_layer_attr"): "input_proj_layer_attr",
}

# The values of a dropped keyword that ask for what is now done anyway.
_HARMLESS: dict[tuple[str, str], tuple[object, ...]] = {
    ("classification_cost", "cost"): ("multi-class-cross-entropy",),
    ("square_error_cost", "cost"): ("square_error",),
    ("lstmemory_unit", "get_output_layer_attr"): (None,),
    ("lstmemory_group", "get_output_layer_attr"): (None,),
    ("img_pool_layer", "start"): (None, 0),
    ("simple_img_conv_pool", "pool_start"): (None, 0),
    ("img_conv_bn_pool", "pool_start"): (None, 0),
}

# These repeated a side of the input image, which a layer now carries itself.
_SIDES = {
    ("img_pool_layer", "img_width"): "width",
    ("spp_layer", "img_width"): "width",
    ("maxout_layer", "size_x"): "width",
    ("maxout_layer", "size_y"): "height",
}


def modernize(function: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The keywords of a call, as release 0.11 would have taken them."""
    modern = {}
    for keyword, value in kwargs.items():
        key = (function, keyword)
        harmless = _HARMLESS.get(key)
        if key in _SIDES:
            image = args[0] if args else kwargs.get("input")
            harmless = (None, 0, getattr(image, _SIDES[key], None))
        if harmless is None:
            modern[_RENAMED.get(key, keyword)] = value
        elif value not in harmless:
            source.refuse(f"{function} with {keyword}={value!r}")
    return modern
