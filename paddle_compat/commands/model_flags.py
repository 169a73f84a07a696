"""The arguments that name a model, for every command that opens one."""

from __future__ import annotations

import argparse
import os
import re

from paddle_compat.feeding import input_types
from paddle_compat.feeding.input_types import InputType
from paddle_compat.legacy import launch
from paddle_compat.models.model import Model, load_model
from paddle_compat.models.networks import is_python
from paddle_compat.training.saving import pass_folders

_SLOT = re.compile(r"(.+)=((?:dense|sparse|integer)_\w+)\((\d+)\)")


def add_config_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        default=None,
        metavar="FILE",
        help="a config file or a stored topology, if the model holds no network",
    )
    parser.add_argument(
        "--config_args", default="", metavar="NAME=VALUE,...", help="what get_config_arg reads"
    )
    parser.add_argument(
        "--python3", action="store_true", default=False, help="the config is not Python 2"
    )


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a pass folder, a parameter tar or a merged model"
    )
    add_config_flags(parser)
    parser.add_argument(
        "--layers",
        nargs="+",
        default=None,
        metavar="NAME",
        help="the layers to give out (default: the predictions that the config's costs score)",
    )
    parser.add_argument(
        "--input_types",
        nargs="+",
        default=None,
        type=_slot,
        metavar="LAYER=TYPE",
        help="such as 'word=integer_value_sequence(5000)', if the model's own are not right",
    )


def _slot(text: str) -> tuple[str, InputType]:
    match = _SLOT.fullmatch(text)
    if not (match and hasattr(input_types, match[2])):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 'word=integer_value_sequence(50)'")
    return match[1], getattr(input_types, match[2])(int(match[3]))


def prepare_for_config(model: str, config: str | None, python3: bool) -> None:
    """Let a config run as it would under `train`. This may start the command afresh."""
    config = config or pass_folders.config_copy_in(model)
    if config and is_python(config):
        launch.start([os.getcwd(), os.path.dirname(os.path.abspath(config))], not python3)


def open_model(options: argparse.Namespace, device: str | None = None) -> Model:
    """Call it before anything is printed."""
    prepare_for_config(options.model, options.config, options.python3)
    layers = options.layers and [name for word in options.layers for name in word.split(",")]
    return load_model(
        options.model,
        options.config,
        config_args=options.config_args,
        input_types=options.input_types and dict(options.input_types),
        outputs=layers,
        device=device,
    )
