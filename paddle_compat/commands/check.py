"""`paddle-compat check`: a config's network, and everything in it that is not supported."""

from __future__ import annotations

import argparse
import copy
import os
from collections.abc import Iterator, Sequence
from typing import get_args

from paddle_compat.commands.tables import layer_table
from paddle_compat.config import language, messages
from paddle_compat.config.drafts import STAND_IN
from paddle_compat.config.registry import Kind
from paddle_compat.config.survey import Survey, survey
from paddle_compat.feeding.provider.batches import SOURCE_TYPES
from paddle_compat.legacy import launch
from paddle_compat.legacy.names import NOT_BUILT
from paddle_compat.nn import support as network_support
from paddle_compat.training import support as training_support


def _arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddle-compat check",
        description="Print a config's network, and list everything in it that is not supported. "
        "The exit status is 0 if the config can be run as it is.",
    )
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("config", nargs="?", metavar="CONFIG", help="the config file")
    subject.add_argument("--config", dest="config_flag", help=argparse.SUPPRESS)
    subject.add_argument("--names", action="store_true", help="list all the legacy names instead")
    parser.add_argument(
        "--config_args", default="", metavar="NAME=VALUE,...", help="what get_config_arg reads"
    )
    parser.add_argument("--python3", action="store_true", help="do not read it as Python 2")
    return parser


def main(argv: Sequence[str]) -> int:
    options = _arguments().parse_args(argv)
    if options.names:
        print(names_table())
        return 0
    path = options.config_flag if options.config is None else options.config
    folders = [os.getcwd(), os.path.dirname(os.path.abspath(path))]
    launch.start(folders=folders, translate=not options.python3)
    result = survey(path, options.config_args)
    print(*_describe(result.config), "", sep="\n")

    problems = _unsupported(result)
    if problems:
        print("Not supported:", *(f"  {problem}" for problem in problems), sep="\n")
    if result.stopped_by:
        print(f"The config did not run to its end: {result.stopped_by}")
    if problems or result.stopped_by:
        return 1
    if not result.config.model_config.output_layer_names:
        raise ValueError(f"{path} describes no network: it never calls outputs()")
    print("Everything in this config is supported.")
    return 0


def _unsupported(result: Survey) -> list[str]:
    model = copy.deepcopy(result.config.model_config)
    real_layers = [layer for layer in result.config.model_config.layers if layer.type != STAND_IN]
    del model.layers[:]
    model.layers.extend(real_layers)
    return [
        *(f"{what} ({_places(files)})" for what, files in result.unsupported.items()),
        *network_support.unsupported_parts(model),
        *training_support.unsupported_parts(result.config),
        *_unsupported_sources(result.config),
    ]


def _places(files: dict[str, list[int]]) -> str:
    return "; ".join(
        f"{name}, {'lines' if len(lines) > 1 else 'line'} {', '.join(map(str, lines))}"
        for name, lines in files.items()
    )


def _unsupported_sources(config: messages.TrainerConfig) -> Iterator[str]:
    for role, source in (("training", config.data_config), ("test", config.test_data_config)):
        for each in source.sub_data_configs if source.type == "multi" else [source]:
            if each.type not in ("", *SOURCE_TYPES):
                yield f"data source type {each.type!r} (in the {role} data)"


def _describe(config: messages.TrainerConfig) -> Iterator[str]:
    model, optimizer = config.model_config, config.opt_config
    yield from layer_table(model)
    total = sum(parameter.size for parameter in model.parameters)
    static = sum(parameter.size for parameter in model.parameters if parameter.is_static)
    yield ""
    yield f"Parameters: {total:,} values" + (f", {static:,} of them static" if static else "")
    yield f"Slots: {', '.join(model.input_layer_names) or 'none'}"
    yield f"Outputs: {', '.join(model.output_layer_names) or 'none'}"
    if model.evaluators:
        yield f"Evaluators: {', '.join(evaluator.name for evaluator in model.evaluators)}"
    if optimizer.HasField("batch_size"):
        yield (
            f"Optimizer: {optimizer.learning_method}, learning rate {optimizer.learning_rate:g}, "
            f"batches of {optimizer.batch_size}"
        )


def names_table() -> str:
    """The Markdown table of the compatibility page."""

    def listed(names: Sequence[str]) -> str:
        return ", ".join(f"`{name}`" for name in sorted(names, key=str.lower))

    rows = ["| Kind | Supported | Raises `UnsupportError` |", "| --- | --- | --- |"]
    for kind in get_args(Kind):
        built = [entry.name for entry in language.entries(kind) if entry.supported]
        refused = [entry.name for entry in language.entries(kind) if not entry.supported]
        rows.append(f"| {kind.capitalize()}s | {listed(built)} | {listed(refused)} |")
    rows.append(f"| Modules | | {listed(NOT_BUILT)} |")
    return "\n".join(rows)
