"""The activations, without their suffix: `Relu`, `Softmax`..."""

from paddle_compat.legacy.v2._views import view

__getattr__, __dir__ = view(
    "activation", ["activation"], lambda name: name.removesuffix("Activation")
)
