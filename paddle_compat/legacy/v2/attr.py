"""The attributes: `Param`, `Extra` and `Hook`."""

from paddle_compat.legacy.v2._views import view

__getattr__, __dir__ = view("attr", ["attribute"], lambda name: name.removesuffix("Attr"))
