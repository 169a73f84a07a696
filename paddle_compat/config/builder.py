"""All the state of the config language: what the calls made so far have declared.

Each parse has a builder of its own, so nothing survives it. Calls made outside any parse, as
`paddle.v2` programs make them, go to one ambient builder.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from paddle_compat.config import messages
from paddle_compat.config.values import fill

_OPTIMIZATION_DEFAULTS = {
    "algorithm": "async_sgd",
    "learning_rate": 1.0,
    "learning_rate_schedule": "poly",
}
# The legacy parser wrote these fields even when they kept their message's default.
_ALWAYS_WRITTEN = (
    *("learning_method", "learning_rate_decay_a", "learning_rate_decay_b", "learning_rate_args"),
    *("l1weight", "l2weight", "l2weight_zero_iter", "c1", "backoff", "owlqn_steps", "max_backoff"),
    *("average_window", "do_average_in_cpu", "ada_epsilon", "ada_rou", "delta_add_rate"),
    *("adam_beta1", "adam_beta2", "adam_epsilon"),
    *("shrink_parameter_value", "async_lagged_grad_discard_ratio"),
)


def _initial_trainer_config() -> messages.TrainerConfig:
    config = messages.TrainerConfig(save_dir="./output/model", start_pass=0)
    options = config.opt_config
    fill(options, **_OPTIMIZATION_DEFAULTS)
    fill(options, **{name: getattr(options, name) for name in _ALWAYS_WRITTEN})
    return config


def _root() -> list[messages.SubModelConfig]:
    return [messages.SubModelConfig(name="root", is_recurrent_layer_group=False)]


@dataclass(eq=False)
class Builder:
    config_args: dict[str, str] = field(default_factory=dict)
    # Everything but the network: the optimizer, the data sources and the trainer's settings.
    # A `TrainerConfig`. Python 3.15's `dataclass` would look that name up, and so load protobuf.
    trainer: Any = field(default_factory=_initial_trainer_config)

    usage_ratio: float = 1.0  # for the data sources made from here on

    model_type: str = "nn"
    layers: dict[str, messages.LayerConfig] = field(default_factory=dict)
    parameters: dict[str, messages.ParameterConfig] = field(default_factory=dict)
    evaluators: list[messages.EvaluatorConfig] = field(default_factory=list)
    # Every sub-model, and those that are begun and not yet ended. Both start with the root.
    sub_models: list[messages.SubModelConfig] = field(default_factory=_root)
    stack: list[messages.SubModelConfig] = field(init=False)
    suffixes_all_names: bool = False  # not only those in a recurrent group

    # What the config holds for each layer, and what it asked of each parameter, by name.
    layer_outputs: dict[str, Any] = field(default_factory=dict)
    parameter_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Parameter fields given by `default_...` and `settings`, and by the latest v2 optimizer.
    defaults: dict[str, Any] = field(default_factory=dict)
    optimizer_defaults: dict[str, Any] = field(default_factory=dict)
    # Options that replace a ParamAttr's own for the rest of the config.
    settled_attributes: dict[object, dict[str, Any]] = field(default_factory=dict)
    # The parameter of each raw `Bias` that names none, from the first layer that got it.
    bias_names: dict[object, str] = field(default_factory=dict)

    # A list, when unsupported names are to be collected as (name, file, line), and not raised.
    unsupported: list[tuple[str, str, int]] | None = None
    warned: set[tuple[str, str, int]] = field(default_factory=set)

    _name_counts: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.stack = self.sub_models[:1]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickled layer holds its builder, and one of an earlier release has fewer fields.
        vars(self).update(vars(Builder()), **state)

    @property
    def sub_model(self) -> messages.SubModelConfig:
        """The one that new layers and evaluators belong to."""
        return self.stack[-1]

    def full_name(self, name: str) -> str:
        """What a layer of the current sub-model is called in the messages."""
        has_suffix = self.suffixes_all_names or self.sub_model.is_recurrent_layer_group
        return f"{name}@{self.sub_model.name}" if has_suffix else name

    def remember(self, memory_name: str, layer_name: str) -> None:
        """Make a memory of the current group hold that layer."""
        for memory in self.sub_model.memories:
            if memory.link_name == self.full_name(memory_name):
                memory.layer_name = self.full_name(layer_name)
                return
        raise ValueError(f"{memory_name!r} is not a memory of the current recurrent group")

    def next_name(self, prefix: str) -> str:
        """The next default name. Saved parameters are named after it, so the count is exact."""
        index = self._name_counts[prefix]
        self._name_counts[prefix] += 1
        return f"__{prefix}_{index}__"

    def model_config(
        self, kept: Collection[str], inputs: Sequence[str], outputs: Sequence[str]
    ) -> messages.ModelConfig:
        """The network of the layers named in `kept`, with their parameters and evaluators."""
        layers = [layer for name, layer in self.layers.items() if name in kept]
        used = {layer.bias_parameter_name for layer in layers}
        used.update(link.input_parameter_name for layer in layers for link in layer.inputs)
        groups = {part.name for part in self.sub_models if part.is_recurrent_layer_group}
        parts = [part for part in self.sub_models if part.name in kept or part.name not in groups]
        memories = [each for part in parts for each in part.memories if each.link_name in kept]
        used.update(memory.boot_bias_parameter_name for memory in memories)
        evaluators = [
            evaluator
            for evaluator in self.evaluators
            if all(name in kept for name in evaluator.input_layers)
        ]
        model = messages.ModelConfig(
            type=self.model_type,
            layers=layers,
            parameters=[config for name, config in self.parameters.items() if name in used],
            input_layer_names=inputs,
            output_layer_names=outputs,
            evaluators=evaluators,
            sub_models=parts,
        )
        for part in model.sub_models:
            part.layer_names[:] = [name for name in part.layer_names if name in kept]
            for links in (part.memories, part.out_links):
                for unused in [link for link in links if link.link_name not in kept]:
                    links.remove(unused)
            own = set(part.evaluator_names)
            part.evaluator_names[:] = [each.name for each in evaluators if each.name in own]
        model.sub_models[0].input_layer_names[:] = inputs
        model.sub_models[0].output_layer_names[:] = outputs
        return model

    def trainer_config(self) -> messages.TrainerConfig:
        """Everything declared, as one message."""
        self._check_ends()
        return self.unchecked_trainer_config()

    def unchecked_trainer_config(self) -> messages.TrainerConfig:
        config = messages.TrainerConfig()
        config.CopyFrom(self.trainer)
        root = self.sub_models[0]
        model = self.model_config(self.layers, root.input_layer_names, root.output_layer_names)
        config.model_config.CopyFrom(model)
        # A raw config may declare a parameter that no layer uses.
        del config.model_config.parameters[:]
        config.model_config.parameters.extend(self.parameters.values())
        if any(parameter.sparse_remote_update for parameter in model.parameters):
            config.opt_config.use_sparse_remote_updater = True
        return config

    def _check_ends(self) -> None:
        if len(self.stack) > 1:
            raise ValueError(f"the sub-model {self.sub_model.name!r} is begun, but never ended")
        read = [name for evaluator in self.evaluators for name in evaluator.input_layers]
        inputs, outputs = self.stack[0].input_layer_names, self.stack[0].output_layer_names
        roles = {"input": inputs, "output": outputs, "evaluator input": read}
        for role, names in roles.items():
            for name in names:
                if name not in self.layers:
                    raise ValueError(f"the {role} {name!r} is not the name of a layer")
        for name in inputs:
            if self.layers[name].type != "data":
                raise ValueError(f"the input {name!r} is not a data layer")


_parsing: ContextVar[Builder | None] = ContextVar("config_builder", default=None)
_ambient: Builder | None = None


def current() -> Builder:
    """The builder that the language's calls go to."""
    return _parsing.get() or ambient()


def is_parsing() -> bool:
    return _parsing.get() is not None


def ambient() -> Builder:
    global _ambient
    if _ambient is None:
        _ambient = Builder()
    return _ambient


def reset_ambient() -> None:
    """Forget the layers made outside a parse, so that their names can be used again."""
    global _ambient
    _ambient = None


@contextmanager
def building(builder: Builder) -> Iterator[Builder]:
    token = _parsing.set(builder)
    try:
        yield builder
    finally:
        _parsing.reset(token)
