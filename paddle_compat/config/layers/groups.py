"""Recurrent groups: a network for one step, which runs over every step of a sequence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.config import sub_models
from paddle_compat.config.activations import BaseActivation, IdentityActivation
from paddle_compat.config.attributes import BiasAttribute
from paddle_compat.config.builder import current
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.graph import LayerOutput, layer_list, require_current, require_size
from paddle_compat.config.parameters import bias_options
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list


@register("layer option")
class StaticInput:
    """An input of a group that every step sees whole. The data decides if it is a sequence."""

    def __init__(self, input: LayerOutput, is_seq: bool = False, size: int | None = None) -> None:
        if not isinstance(input, LayerOutput):
            raise TypeError(f"StaticInput needs a layer, not {input!r}")
        if size is not None:
            require_size("StaticInput", input, size)
        self.input = input


@define("layer option")
def SubsequenceInput(input: LayerOutput) -> LayerOutput:
    """The layer itself: each step of a group gets a sub-sequence whenever the data has them."""
    return input


@define("layer")
def memory(
    name: Any,
    size: int,
    memory_name: str | None = None,
    is_seq: bool = False,
    boot_layer: LayerOutput | None = None,
    boot_bias: BiasAttribute = None,
    boot_bias_active_type: BaseActivation | None = None,
    boot_with_const_id: int | None = None,
) -> LayerOutput:
    """What the layer `name` of this group gave one step earlier.

    With `name=None`, call `set_input(layer)` on the result once that layer is made. The first step
    gets zeros, or else `boot_layer`, a learned `boot_bias`, or the id `boot_with_const_id`.
    """
    builder = current()
    # Every memory without a `memory_name` uses up a default one, even if it has a `name`.
    memory_name = memory_name or builder.next_name("memory")
    own = sub_models.Memory(
        name,
        size,
        boot_layer=None if boot_layer is None else boot_layer.name,
        boot_bias=bias_options(boot_bias, by_default=False),
        boot_bias_active_type=(boot_bias_active_type or IdentityActivation()).name,
        boot_with_const_id=boot_with_const_id,
        memory_name=memory_name if name is None else None,
    )
    output: LayerOutput = builder.layer_outputs[builder.full_name(own)]
    output.layer_type = "memory"
    if boot_layer is not None:
        output.parents, output.num_filters = [boot_layer], boot_layer.num_filters
    return output


@define("layer")
def recurrent_group(
    step: Callable[..., Any],
    input: Any,
    reverse: bool = False,
    name: str = AUTO_NAME,
    targetInlink: Any = None,
    is_generating: bool = False,
) -> Any:
    """Run the layers that `step` makes over each step of the sequences in `input`.

    `step` takes one argument for each input, and returns a layer or several. The result is those
    layers over all steps. An input that is no layer or `StaticInput` is passed on as it is.
    `targetInlink` and `is_generating` have no effect.
    """
    builder, inputs = current(), as_list(input)
    if not callable(step):
        raise TypeError(f"the group {name!r} needs a function as its step, not {step!r}")
    given = [each.input if isinstance(each, StaticInput) else each for each in inputs]
    for layer in (each for each in given if isinstance(each, LayerOutput)):
        require_current(name, layer)
    builder.model_type = "recurrent_nn"
    stepped = [each.name for each in inputs if isinstance(each, LayerOutput)]
    depth = len(builder.stack)
    try:
        sub_models.RecurrentLayerGroupWithoutOutLinksBegin(name, stepped, reverse)
        outputs = layer_list(f"the step of {name}", step(*map(_as_step_input, inputs)))
        for output in outputs:
            sub_models.RecurrentLayerGroupSetOutLink(output.name)
        sub_models.RecurrentLayerGroupEnd(name)
    finally:
        del builder.stack[depth:]  # After an error, later layers must not land in the group.
    for output in outputs:
        output.full_name, output.reverse = builder.full_name(output.name), reverse
        builder.layer_outputs[output.full_name] = output
    return outputs[0] if len(outputs) == 1 else outputs


def _as_step_input(input: Any) -> Any:
    """A layer is found by its name, which inside the group means one step of it."""
    if not isinstance(input, StaticInput):
        return input
    constant = memory(None, input.input.size, boot_layer=input.input)
    constant.set_input(constant)
    return constant
