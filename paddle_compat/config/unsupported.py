"""The legacy names that are not built. Each can be imported, and raises when it is used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.config import registry, source
from paddle_compat.config.drafts import add_stand_in
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.registry import Entry, Kind

_NAMES: dict[Kind, str] = {
    "layer": """
        sampling_id_layer selective_fc_layer factorization_machine
        conv_shift_layer row_conv_layer sub_seq_layer sub_nested_seq_layer seq_slice_layer
        kmax_seq_score_layer switch_order_layer scale_sub_region_layer img_conv3d_layer
        img_pool3d_layer img_rnorm_layer cross_channel_norm_layer priorbox_layer
        detection_output_layer roi_pool_layer print_layer printer_layer
    """,
    "cost": """
        hsigmoid nce_layer ctc_layer warp_ctc_layer lambda_cost cross_entropy_over_beam
        multibox_loss_layer
    """,
    "pooling": "MaxWithMaskPooling",
    "evaluator": """
        pnpair_evaluator ctc_error_evaluator detection_map_evaluator value_printer_evaluator
        gradient_printer_evaluator maxid_printer_evaluator maxframe_printer_evaluator
        classification_error_printer_evaluator
    """,
    "layer option": "BeamInput",
}


def _refusal(name: str, kind: Kind) -> Callable[..., Any]:
    def refuse(*args: Any, **kwargs: Any) -> Any:
        source.refuse(name)
        return _carry_on(name, kind, args, kwargs)

    refuse.__name__ = refuse.__qualname__ = name
    refuse.__doc__ = "Not supported: raises `UnsupportError`."
    return refuse


def _carry_on(name: str, kind: Kind, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A result good enough for the rest of a surveyed config to run."""
    given = [*args, *kwargs.values()]
    if kind == "layer option":
        return next((item for item in given if isinstance(item, LayerOutput)), None)
    if kind not in ("layer", "cost", "network"):
        return None
    return add_stand_in(name, args, kwargs)


for _kind, _names in _NAMES.items():
    for _name in _names.split():
        registry.add(Entry(_name, _kind, _refusal(_name, _kind), supported=False))
