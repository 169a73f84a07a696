"""From a config, a file or a function, to its messages."""

from __future__ import annotations

import errno
import importlib
import inspect
import os
from collections.abc import Callable
from typing import Any

from paddle_compat.config import messages, source
from paddle_compat.config.builder import Builder, building, current
from paddle_compat.config.registry import register

Config = str | os.PathLike[str] | Callable[[], object]


_start_hooks: list[Callable[[], object]] = []


def register_parse_config_hook(f: Callable[[], object]) -> None:
    """Call `f` before every parse, so that a program's layer functions can reset their state."""
    if f not in _start_hooks:
        _start_hooks.append(f)


def parse_config(trainer_config: Config, config_arg_str: str = "") -> messages.TrainerConfig:
    """Run a config file or function, and return the `TrainerConfig` message that it describes.

    `config_arg_str` is `"name=value,name=value"`; the config reads it with `get_config_arg`.
    """
    return run(trainer_config, Builder(parse_config_args(config_arg_str)))


def parse_config_and_serialize(trainer_config: Config, config_arg_str: str = "") -> bytes:
    """The bytes of the message that `parse_config` gives."""
    serialized: bytes = parse_config(trainer_config, config_arg_str).SerializeToString()
    return serialized


def parse_network_config(network_conf: Config, config_arg_str: str = "") -> messages.ModelConfig:
    """The network of a config."""
    return parse_config(network_conf, config_arg_str).model_config


def parse_optimizer_config(
    optimizer_conf: Config, config_arg_str: str = ""
) -> messages.OptimizationConfig:
    """The `settings` of a config."""
    return parse_config(optimizer_conf, config_arg_str).opt_config


def parse_config_args(text: str | None) -> dict[str, str]:
    arguments = {}
    for pair in filter(None, (text or "").split(",")):
        name, equals, value = pair.partition("=")
        if not equals:
            raise ValueError(f"config arguments are name=value pairs, but {text!r} has {pair!r}")
        arguments[name.strip()] = value
    return arguments


def run(config: Config, builder: Builder) -> messages.TrainerConfig:
    """Run a config with its calls going to `builder`."""
    if callable(config):
        label = getattr(config, "__name__", "config")
    else:
        label = os.fsdecode(config)
        if not os.path.exists(label):
            raise FileNotFoundError(errno.ENOENT, "The config file was not found", label)
    try:
        with building(builder):
            for hook in _start_hooks:
                hook()
            if callable(config):
                _run_function(config)
            else:
                run_file(label)
        return builder.trainer_config()
    except Exception as error:
        source.add_location(error, fallback=label)
        raise


def run_file(path: str, variables: dict[str, Any] | None = None) -> dict[str, Any]:
    """Execute a config file, and return its global names."""
    from paddle_compat.python2.configs import run_config  # slow, and only files need it

    namespace = {**_predefined_names(), **(variables or {})}
    namespace.update(__file__=path, __name__=source.CONFIG_MODULE)
    run_config(path, namespace, before_python2=_use_byte_strings)
    return namespace


def _use_byte_strings() -> None:
    """A Python 2 config's literals are byte strings, so its arguments must be."""
    from paddle_compat.python2.runtime.strings import to_byte_string

    given = current().config_args
    current().config_args = {to_byte_string(key): to_byte_string(given[key]) for key in given}


@register("low-level call")
def Import(config_file: str, local_args: dict[str, Any] | None = None) -> None:
    """Run another config file, found beside this one, with `local_args` as its variables."""
    path = config_file
    if not os.path.isabs(path):
        caller = inspect.stack(context=0)[1].filename
        path = os.path.join(os.path.dirname(caller) or ".", path)
        current().trainer.config_files.append(path)
    run_file(path, local_args)


def _run_function(config: Callable[[], object]) -> None:
    """A function sees the predefined names too, but its module keeps none of them."""
    namespace = getattr(config, "__globals__", {})
    lent = {name: value for name, value in _predefined_names().items() if name not in namespace}
    namespace.update(lent)
    try:
        config()
    finally:
        for name, value in lent.items():
            if namespace.get(name) is value:
                del namespace[name]


def _predefined_names() -> dict[str, Any]:
    """Those of the language, and of the extension that the config arguments name."""
    from paddle_compat.config import language

    names = language.predefined()
    if extension := current().config_args.get("extension_module_name"):
        names.update(importlib.import_module(extension).get_config_funcs(current().trainer))
    return names
