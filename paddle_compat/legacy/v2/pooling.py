"""The pooling types, without their suffix: `Max`, `Avg`..."""

from paddle_compat.legacy.v2._views import view

__getattr__, __dir__ = view(
    "pooling", ["pooling"], lambda name: name.removesuffix("Pooling").replace("PoolingType", "Pool")
)
