"""The names that `use_mkldnn=1` put in stored configs. They compute what the plain ones do."""

from __future__ import annotations

from paddle_compat.nn.activations import ACTIVATIONS
from paddle_compat.nn.layers.arrange import Concat
from paddle_compat.nn.layers.base import LAYERS
from paddle_compat.nn.layers.convolution import Convolution
from paddle_compat.nn.layers.cross_map_norm import CrossMapNorm
from paddle_compat.nn.layers.elementwise import AddTo
from paddle_compat.nn.layers.fully_connected import FullyConnected
from paddle_compat.nn.layers.image_pooling import WindowPooling

ACTIVATIONS.update({f"mkldnn_{name}": ACTIVATIONS[name] for name in ("relu", "tanh", "softmax")})
LAYERS.update(
    mkldnn_addto=AddTo,
    mkldnn_concat=Concat,
    mkldnn_conv=Convolution,
    mkldnn_fc=FullyConnected,
    mkldnn_pool=WindowPooling,
)


class UndividedNorm(CrossMapNorm, types=["mkldnn_lrn"]):
    """Its config holds the scale before the division by the number of channels in the window."""

    def set_up(self) -> None:
        super().set_up()
        self._scale /= self.config.inputs[0].norm_conf.size
