"""`paddle-compat check`: what will not work in a project, a program or a config."""

from __future__ import annotations

import argparse
import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

from paddle_compat.base.text import printable
from paddle_compat.commands.tables import layer_table
from paddle_compat.config import language, messages
from paddle_compat.config.drafts import STAND_IN
from paddle_compat.config.registry import Kind
from paddle_compat.config.survey import Survey, survey
from paddle_compat.feeding.provider.batches import SOURCE_TYPES
from paddle_compat.legacy import launch
from paddle_compat.legacy.audit.project import Audit, Report
from paddle_compat.legacy.names import NOT_BUILT
from paddle_compat.nn import support as network_support
from paddle_compat.training import support as training_support


def _arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddle-compat check",
        description="List what will not work. A folder, a program or a shell script is only read. "
        "A config is run, and its network is printed. The exit status is 1 if anything is listed.",
    )
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("config", nargs="?", metavar="PATH", help="a folder or a file")
    subject.add_argument("--config", dest="config_flag", help=argparse.SUPPRESS)
    subject.add_argument("--names", action="store_true", help="list all the legacy names instead")
    parser.add_argument(
        "--config_args", default="", metavar="NAME=VALUE,...", help="what get_config_arg reads"
    )
    parser.add_argument("--python3", action="store_true", help="do not read it as Python 2")
    parser.add_argument("--cpu", action="store_true", help="do not list requests for a GPU")
    return parser


def main(argv: Sequence[str]) -> int:
    options = _arguments().parse_args(argv)
    if options.names:
        print(names_table())
        return 0
    path = options.config_flag if options.config is None else options.config
    audit = Audit(needs_no_gpu=options.cpu, translate=not options.python3)
    if os.path.isdir(path):
        return _show(audit.of_folder(Path(path)), path)
    if (
        options.config is not None
        and os.path.isfile(path)
        and (report := audit.of_program(Path(path)))
    ):
        return _show(report, path)
    return _check_config(path, options.config_args, translate=not options.python3)


def _show(report: Report, path: str) -> int:
    if not report.files and not report.findings:
        raise ValueError(f"{path} holds no Python file and no shell script")
    for finding in report.findings:
        print(printable(f"{finding.path}:{finding.line}: {finding.message}"))
    files = f"{len(report.files)} file{'s' * (len(report.files) != 1)}"
    if count := len(report.findings):
        print(f"\nRead {files}, and found {count} problem{'s' * (count != 1)}.")
        return 1
    print(f"Read {files}, and found nothing that will not work.")
    return 0


def _check_config(path: str, config_args: str, translate: bool) -> int:
    launch.start([os.getcwd(), os.path.dirname(os.path.abspath(path))], translate)
    result = survey(path, config_args)
    print(*map(printable, _describe(result.config)), "", sep="\n")

    problems = _unsupported(result)
    if problems:
        print("Not supported:", *(f"  {printable(problem)}" for problem in problems), sep="\n")
    if result.stopped_by:
        print(printable(f"The config did not run to its end: {result.stopped_by}"))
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

    def listed(names: Iterable[str]) -> str:
        return ", ".join(f"`{name}`" for name in sorted(names, key=str.lower))

    rows = ["| Kind | Supported | Raises `UnsupportError` |", "| --- | --- | --- |"]
    for kind in get_args(Kind):
        built = [entry.name for entry in language.entries(kind) if entry.supported]
        refused = [entry.name for entry in language.entries(kind) if not entry.supported]
        rows.append(f"| {kind.capitalize()}s | {listed(built)} | {listed(refused)} |")
    rows.append(f"| Modules | | {listed(NOT_BUILT)} |")
    return "\n".join(rows)
