"""The raw calls that begin and end sub-models and recurrent groups, and give them memories.

The helpers in `layers/groups.py` stand on these.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.config import messages
from paddle_compat.config.builder import current
from paddle_compat.config.calls import define
from paddle_compat.config.drafts import Draft, PendingBias, add_layer, build, builds
from paddle_compat.config.parameters import BiasOptions, ParameterRequest
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list, fill, positive, text

# A layer's name, or what `Link` returns for it.
LinkOrName = Any


@builds("recurrent_layer_group")
def _group(layer: Draft) -> None:
    """It only marks where the group runs. The sub-model of the same name says what that is."""


@builds("agent", "scatter_agent", "gather_agent")
def _agent(layer: Draft, height: int | None = None, width: int | None = None) -> None:
    """A memory, an input as a step sees it, or an output of all the steps together."""
    layer.set(layer.size)
    if height and width:
        layer.set(height=height, width=width)


def _outer_name(name: str) -> str:
    """What a layer of the sub-model around the current one is called in the messages."""
    stack = current().stack
    return f"{name}@{stack[-2].name}" if len(stack) > 2 else name


def _current_group(what: str) -> messages.SubModelConfig:
    group = current().sub_model
    if not group.is_recurrent_layer_group:
        raise ValueError(f"{what} can only be used inside a recurrent group")
    return group


def _name_of(link: LinkOrName) -> str:
    is_link = isinstance(link, messages.LinkConfig)
    return text(link.link_name if is_link else link, "the name of a group's layer")


@register("low-level call")
def EnableSubmodelSuffix(flag: bool = True) -> None:
    """From here on, end the name of every layer and evaluator in `@` and its sub-model's name."""
    current().suffixes_all_names = bool(flag)


@register("low-level call")
def SubModelBegin(name: str) -> None:
    """Put the layers up to `SubModelEnd` in a sub-model of their own."""
    builder = current()
    full_name = f"{name}@{builder.sub_model.name}" if len(builder.stack) > 1 else name
    if any(each.name == full_name for each in builder.sub_models):
        raise ValueError(f"there is already a sub-model named {name!r}")
    builder.sub_models.append(fill(messages.SubModelConfig(), name=full_name))
    builder.stack.append(builder.sub_models[-1])


@register("low-level call")
def SubModelEnd(name: str | None = None) -> None:
    """End the sub-model that was begun last."""
    builder = current()
    if len(builder.stack) == 1:
        raise ValueError("SubModelEnd: no sub-model has been begun")
    if name is not None and _outer_name(name) != builder.sub_model.name:
        raise ValueError(f"cannot end {name!r}: the open sub-model is {builder.sub_model.name!r}")
    builder.stack.pop()


@register("low-level call")
def Link(name: str, has_subseq: bool = False) -> messages.LinkConfig:
    """An input or output of a group. The data decides whether it has sub-sequences."""
    return messages.LinkConfig(link_name=text(name, "Link: name"))


@define("low-level call")
def Generator(
    max_num_frames: int,
    eos_layer_name: str = "eos_check",
    num_results_per_sample: int = 1,
    beam_size: int = 1,
    log_prob: bool | None = None,
) -> messages.GeneratorConfig:
    """Makes a group generate. Its first output is the words, and an `eos_id` layer ends them."""
    config: messages.GeneratorConfig = fill(
        messages.GeneratorConfig(),
        max_num_frames=positive(max_num_frames, "the longest length to generate"),
        eos_layer_name=eos_layer_name,
        beam_size=positive(beam_size, "beam_size"),
        num_results_per_sample=positive(num_results_per_sample, "num_results_per_sample"),
        log_prob=log_prob,
    )
    return config


def set_generator(generator: messages.GeneratorConfig) -> None:
    group = _current_group("a generator")
    group.generator.CopyFrom(generator)
    group.generator.eos_layer_name = current().full_name(generator.eos_layer_name)


@register("low-level call")
def RecurrentLayerGroupWithoutOutLinksBegin(
    name: str,
    in_links: Sequence[LinkOrName],
    seq_reversed: bool = False,
    target_inlinkname: str = "",
) -> None:
    """Begin a group that steps through `in_links`. Inside it, their names mean one step of each."""
    builder = current()
    if builder.model_type != "recurrent_nn":
        raise ValueError(f"the group {name!r} needs model_type('recurrent_nn') before it")
    sources = {each: builder.full_name(each) for each in map(_name_of, as_list(in_links))}
    for link, source in sources.items():
        if source not in builder.layers:
            raise ValueError(f"the input {link!r} of the group {name!r} is not a layer beside it")
    build(name, "recurrent_layer_group", [])
    SubModelBegin(name)
    fill(builder.sub_model, is_recurrent_layer_group=True, reversed=seq_reversed)
    for link, source in sources.items():
        outer = builder.layers[source]
        frame = {"height": outer.height, "width": outer.width}
        add_layer(link, "scatter_agent", [], size=outer.size or 1, **frame)
        builder.sub_model.in_links.add(layer_name=source, link_name=builder.full_name(link))


@register("low-level call")
def RecurrentLayerGroupSetOutLink(link: LinkOrName) -> None:
    """Make a layer of the group an output. Outside, its name means all its steps."""
    name = _name_of(link)
    links = _current_group("RecurrentLayerGroupSetOutLink").out_links
    links.add(layer_name=current().full_name(name), link_name=_outer_name(name))


@register("low-level call")
def RecurrentLayerGroupBegin(
    name: str,
    in_links: Sequence[LinkOrName],
    out_links: Sequence[LinkOrName],
    generator: messages.GeneratorConfig | None = None,
    target_inlinkname: str = "",
    seq_reversed: bool = False,
) -> None:
    """Begin a recurrent group. The layers up to `RecurrentLayerGroupEnd` are its step."""
    if generator is not None and (in_links or not out_links):
        raise ValueError(f"the generating group {name!r} needs out_links, and takes no in_links")
    RecurrentLayerGroupWithoutOutLinksBegin(name, in_links, seq_reversed)
    for link in as_list(out_links):
        RecurrentLayerGroupSetOutLink(link)
    if generator is not None:
        set_generator(generator)


@register("low-level call")
def RecurrentLayerGroupEnd(name: str) -> None:
    """End the group, and add a layer beside it for each of its outputs."""
    builder, group = current(), _current_group("RecurrentLayerGroupEnd")
    for memory in group.memories:
        _check_memory(memory, name)
    for link in group.out_links:
        if link.layer_name not in builder.layers:
            output = link.layer_name.partition("@")[0]
            raise ValueError(f"the output {output!r} of the group {name!r} is not a layer in it")
    SubModelEnd(name)
    kind = "data" if group.HasField("generator") else "gather_agent"
    for link in group.out_links:
        size = builder.layers[link.layer_name].size or 1
        add_layer(link.link_name.partition("@")[0], kind, [], size=size)


def _check_memory(memory: messages.MemoryConfig, group: str) -> None:
    builder = current()
    own, remembered = (name.partition("@")[0] for name in (memory.link_name, memory.layer_name))
    if not remembered:
        raise ValueError(f"the memory {own!r} of the group {group!r} names no layer: use set_input")
    if memory.layer_name not in builder.layers:
        raise ValueError(
            f"the memory {own!r} names the layer {remembered!r}, "
            f"but the group {group!r} has no layer of that name"
        )
    size, actual = (builder.layers[name].size for name in (memory.link_name, memory.layer_name))
    if size != actual and not builder.unsupported:  # behind an unsupported layer, sizes are guesses
        raise ValueError(
            f"the memory {own!r} has size {size}, but its layer {remembered!r} has size {actual}"
        )


@builds("agent with a boot bias")
def _biased_agent(layer: Draft, memory: messages.MemoryConfig, bias: BiasOptions) -> None:
    layer.config.type = "agent"
    request = ParameterRequest(bias if isinstance(bias, dict) else {}, layer.size, (1, layer.size))
    memory.boot_bias_parameter_name = layer.request("wbias", request)


@register("low-level call")
def Memory(
    name: str | None,
    size: int,
    is_sequence: bool = False,
    boot_layer: str | None = None,
    boot_bias: BiasOptions | PendingBias = False,
    boot_bias_active_type: str = "",
    boot_with_const_id: int | None = None,
    memory_name: str | None = None,
) -> str:
    """Add a layer that holds what the layer `name` gave a step earlier, and return its name.

    At the first step it holds zeros, unless one of the three ways to boot it is given.
    """
    builder, group = current(), _current_group("a memory")
    if name is None and not memory_name:
        raise ValueError("a memory needs the name of a layer, or a memory_name")
    own = memory_name or f"{name}+delay1"
    has_bias = boot_bias is not None and boot_bias is not False
    if has_bias + (boot_layer is not None) + (boot_with_const_id is not None) > 1:
        raise ValueError(
            f"the memory {own!r} takes only one of boot_layer, boot_bias and boot_with_const_id"
        )
    memory = messages.MemoryConfig(link_name=builder.full_name(own))
    fill(memory, layer_name=name and builder.full_name(name), boot_with_const_id=boot_with_const_id)
    if boot_layer is not None:
        memory.boot_layer_name = _outer_name(boot_layer)
        if memory.boot_layer_name not in builder.layers:
            raise ValueError(
                f"the memory {own!r} boots from {boot_layer!r}, "
                f"which is not a layer beside the group {group.name!r}"
            )
    if has_bias:
        memory.boot_bias_active_type = boot_bias_active_type
        bias = boot_bias.options_for(own) if isinstance(boot_bias, PendingBias) else boot_bias
        add_layer(own, "agent with a boot bias", [], size=size, memory=memory, bias=bias)
    else:
        add_layer(own, "agent", [], size=size)
    group.memories.append(memory)
    return own


@register("low-level call")
def SetMemoryInput(memory_name: str, layer_name: str) -> None:
    """Say which layer a memory remembers, if that layer had no name yet when it was made."""
    current().remember(memory_name, layer_name)
