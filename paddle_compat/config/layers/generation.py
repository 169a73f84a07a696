"""Generation: a recurrent group that reads the words that it chose itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.config import sub_models
from paddle_compat.config.attributes import ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.calls import AUTO_NAME, define
from paddle_compat.config.drafts import Draft, add_layer, builds
from paddle_compat.config.evaluators import evaluator_base
from paddle_compat.config.graph import LayerOutput, Layers, layer_list
from paddle_compat.config.layers.groups import memory, recurrent_group
from paddle_compat.config.layers.mixed import embedding_layer
from paddle_compat.config.layers.shapes import maxid_layer
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list

_WORDS = "__beam_search_predict__"


@register("layer option")
class BaseGeneratedInput:
    """Subclass it to choose how words are picked from a step's output and fed to the next step."""

    def __init__(self) -> None:
        self.bos_id: int | None = None
        self.eos_id: int | None = None

    def before_real_step(self) -> LayerOutput:
        """The layer that the step function gets for this input."""
        raise NotImplementedError

    def after_real_step(self, input: Layers) -> Layers:
        """The group's outputs, from the step function's. The first holds the chosen words."""
        raise NotImplementedError


@register("layer option")
class GeneratedInput(BaseGeneratedInput):
    """The embedding of the word before, out of `size` words, from the parameter of this name."""

    def __init__(self, size: int, embedding_name: str, embedding_size: int) -> None:
        super().__init__()
        self.size = size
        self.embedding_name = embedding_name
        self.embedding_size = embedding_size

    def before_real_step(self) -> LayerOutput:
        word = memory(_WORDS, self.size, boot_with_const_id=self.bos_id)
        table = ParameterAttribute(name=self.embedding_name)
        return embedding_layer(word, self.embedding_size, param_attr=table)

    def after_real_step(self, input: Layers) -> Layers:
        chances, *others = layer_list("the step of a beam_search", input)
        return [maxid_layer(chances, _WORDS), *others]


@define("layer")
def eos_layer(
    input: LayerOutput,
    eos_id: int,
    name: str = AUTO_NAME,
    layer_attr: ExtraLayerAttribute | None = None,
) -> LayerOutput:
    """The id 1 where the input's id is `eos_id`, and 0 elsewhere."""
    return add_layer(name, "eos_id", [input], layer_attr, eos_id=eos_id)


@builds("eos_id")
def _eos(layer: Draft, eos_id: int) -> None:
    layer.inputs(1)
    layer.set(2, eos_id=eos_id)


@define("layer")
def beam_search(
    step: Callable[..., Any],
    input: Any,
    bos_id: int,
    eos_id: int,
    beam_size: int,
    max_length: int = 500,
    name: str = AUTO_NAME,
    num_results_per_sample: int | None = None,
) -> Any:
    """The likeliest sequences of words, from a `step` that gives the chances of the next word.

    `input` holds one `GeneratedInput`, and `StaticInput`s. A sequence starts after `bos_id`, and
    ends with `eos_id` or at `max_length`. By default there are `beam_size` results for each sample.
    """
    inputs = as_list(input)
    fixed = [each for each in inputs if not isinstance(each, BaseGeneratedInput)]
    fed_back = [each for each in inputs if isinstance(each, BaseGeneratedInput)]
    if len(fed_back) != 1 or any(isinstance(each, LayerOutput) for each in fixed):
        raise TypeError(f"{name!r} needs one GeneratedInput, and takes layers only as StaticInputs")
    [words] = fed_back
    place = next(index for index, each in enumerate(inputs) if each is words)
    words.bos_id, words.eos_id = bos_id, eos_id
    if isinstance(words, GeneratedInput):
        _check_ids(name, words.size, bos_id=bos_id, eos_id=eos_id)
    results = beam_size if num_results_per_sample is None else num_results_per_sample
    end_name = f"__{name}_eos_layer__"
    generator = sub_models.Generator(max_length, end_name, results, beam_size)

    def generating_step(*given: Any) -> Layers:
        sub_models.set_generator(generator)
        arguments = list(given)
        arguments.insert(place, words.before_real_step())
        outputs = as_list(words.after_real_step(step(*arguments)))
        eos_layer(outputs[0], eos_id, end_name)
        return outputs

    return recurrent_group(generating_step, fixed, name=name)


def _check_ids(name: str, size: int, **ids: int) -> None:
    for role, value in ids.items():
        if not 0 <= value < size:
            raise ValueError(
                f"{name!r} has {role}={value}, outside its vocabulary of {size} words "
                f"(0 to {size - 1})"
            )


@define("evaluator")
def seqtext_printer_evaluator(
    input: LayerOutput,
    result_file: str,
    id_input: LayerOutput | None = None,
    dict_file: str | None = None,
    delimited: bool | None = None,
    name: str = AUTO_NAME,
) -> None:
    """Write generated sequences to `result_file`, as ids or as the words of `dict_file`.

    Each is labelled with its `id_input`, or else with its number in the batch.
    """
    if id_input is not None:
        input.parents.append(id_input)  # so that `outputs` finds its slot
    evaluator_base(
        [input] if id_input is None else [id_input, input],
        "seq_text_printer",
        name=name,
        dict_file=dict_file,
        result_file=result_file,
        delimited=delimited,
    )
