"""The ready-made groups of layers: `simple_lstm`, `img_conv_group`..."""

from paddle_compat.legacy.v2._views import view

__getattr__, __dir__ = view("networks", ["network"], lambda name: name)
