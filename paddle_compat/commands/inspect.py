"""`paddle-compat inspect`: say what is in a data file or folder, or in a saved model."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from paddle_compat.base.text import printable
from paddle_compat.commands.inspect_model import inspect_model
from paddle_compat.commands.model_flags import add_config_flags
from paddle_compat.commands.reader_flags import add_reader_flags, reader_options
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.detect import read_dataset, read_other_split
from paddle_compat.datasets.image_files import MixedImagesError
from paddle_compat.datasets.listing import MissingSplitError
from paddle_compat.datasets.sheet import draw_sheet
from paddle_compat.datasets.summary import Summary, summarize
from paddle_compat.models.stored import is_model

_BAR_LENGTH = 40
_MAX_BARS = 100
_MIXED_IMAGES = {"size": 64, "mode": "RGB"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddle-compat inspect",
        description="Describe IDX, CSV, CIFAR, NumPy or pickled data, or an image folder or list; "
        "or a model: a pass folder, a parameter tar or a merged model.",
    )
    parser.add_argument("path", metavar="PATH", help="a file, a folder or an archive")
    parser.add_argument(
        "--picture",
        metavar="FILE",
        help="draw samples, a class a row; or a model's network or weights",
    )
    add_config_flags(parser)
    add_reader_flags(parser)
    return parser


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.config or arguments.config_args or is_model(arguments.path):
        return inspect_model(arguments)
    summaries: list[Summary] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        options = reader_options(parser, arguments, arguments.path)
        for summary in _summaries(arguments.path, options):
            doubts = dict.fromkeys(f"warning  {warning.message}" for warning in caught)
            caught.clear()
            lines = map(printable, [*_describe(summary), *doubts])
            print("\n" * bool(summaries) + "\n".join(lines), flush=True)
            summaries.append(summary)
    if arguments.picture is not None:
        draw_sheet(summaries[0], arguments.picture)
        print(f"\nsaved {printable(arguments.picture)}")
    return 0


def _summaries(path: str, options: dict[str, Any]) -> Iterator[Summary]:
    def read(split: str | None, **more: Any) -> Dataset:
        if split == splits[0]:
            return read_dataset(path, split=split, **more | options)
        return read_other_split(path, str(split), more | options)

    splits = [options.pop("split")] if "split" in options else [None, "validation", "test"]
    seen = set()
    for split in splits:
        try:
            dataset = read(split)
        except MissingSplitError:
            if split == splits[0]:
                raise
            continue
        if dataset._description not in seen:
            seen.add(dataset._description)
            try:
                yield summarize(dataset)
            except MixedImagesError:
                resized = read(split, **_MIXED_IMAGES)
                yield summarize(resized, note="the images differ, and were resized to this")


def _describe(summary: Summary) -> Iterator[str]:
    dataset = summary.dataset
    shape = " x ".join(map(str, dataset.shape))
    yield dataset._description
    yield from (f"{topic:<8} {choice}" for topic, choice in dataset._decisions().items())
    yield f"samples  {summary.count}"
    yield f"shape    {shape}" + (f" ({summary.note})" if summary.note else "")
    if summary.finite:
        span = f"{summary.lowest:g} to {summary.highest:g}"
        yield f"values   {summary.dtype}, {span}, mean {summary.total / summary.finite:.4g}"
    if not_finite := summary.count * dataset.size - summary.finite:
        yield f"         {not_finite} values are NaN or infinite"
    if summary.target_size:
        yield f"labels   {summary.target_size} real values a sample"
    elif not summary.histogram:
        yield "labels   none"
    else:
        classes = len(summary.histogram)
        yield f"labels   {classes} class{'es' * (classes > 1)}"
        yield from _histogram(summary)


def _histogram(summary: Summary) -> Iterator[str]:
    shown = sorted(summary.histogram)[:_MAX_BARS]
    captions = {label: summary.caption(label) for label in shown}
    width = max(map(len, captions.values()))
    most = max(summary.histogram.values())
    for label, caption in captions.items():
        count = summary.histogram[label]
        bar = "#" * max(1, round(_BAR_LENGTH * count / most))
        yield f"  {caption:<{width}}  {count:>{len(str(most))}}  {bar}"
    if len(summary.histogram) > len(shown):
        yield f"  and {len(summary.histogram) - len(shown)} more classes"
