"""`paddle-compat inspect`: say what is in a data file or folder."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from inspect import signature
from typing import Any

from paddle_compat import datasets
from paddle_compat.datasets.detect import find_reader
from paddle_compat.datasets.image_files import MixedImagesError
from paddle_compat.datasets.listing import MissingSplitError
from paddle_compat.datasets.sheet import draw_sheet
from paddle_compat.datasets.source import Source
from paddle_compat.datasets.summary import Summary, summarize

_BAR_LENGTH = 40
_MAX_BARS = 100
_MIXED_IMAGES = {"size": 64, "mode": "RGB"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddle-compat inspect",
        description="Describe IDX, CSV, CIFAR, NumPy or pickled data, or an image folder or list.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("path", metavar="PATH", help="a file, a folder or an archive")
    parser.add_argument("--picture", metavar="FILE", help="draw a sheet of samples, a class a row")
    parser.add_argument("--split", choices=["train", "validation", "test"], help="default: each")
    table = parser.add_argument_group("tables")
    table.add_argument("--label", type=column, help="the label's column: name, position or none")
    table.add_argument("--label-names", nargs="+", metavar="NAME", help="the classes, in order")
    table.add_argument("--regression", action="store_true", help="the label is a real number")
    table.add_argument("--ignore", nargs="+", type=column, metavar="COLUMN")
    table.add_argument("--header", action=argparse.BooleanOptionalAction)
    table.add_argument("--delimiter", metavar="CHARACTER")
    table.add_argument("--decimal", choices=[".", ","], metavar="MARK")
    others = parser.add_argument_group("other formats")
    others.add_argument("--labels", help="the labels file, or their array in a .npz")
    others.add_argument("--key", help="the array of samples in a .npz")
    others.add_argument("--emnist", action=argparse.BooleanOptionalAction, help="transposed IDX")
    others.add_argument("--coarse", action="store_true", help="CIFAR-100's superclasses")
    others.add_argument("--root", metavar="FOLDER", help="where an image list's paths start")
    return parser


def column(text: str) -> int | str | None:
    """A table's column as a command line gives it."""
    if text == "none":
        return None
    return int(text) if text.removeprefix("-").isdecimal() else text


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    options = vars(parser.parse_args(argv))
    path, picture = options.pop("path"), options.pop("picture", None)
    accepted = signature(find_reader(Source.of(path), options.get("split"))).parameters
    for name in options.keys() - accepted.keys():
        parser.error(f"--{name.replace('_', '-')} does not apply to the format of {path}")

    summaries: list[Summary] = []
    for summary in _summaries(path, options):
        print("\n" * bool(summaries) + "\n".join(_describe(summary)), flush=True)
        summaries.append(summary)
    if picture is not None:
        draw_sheet(summaries[0], picture)
        print(f"\nsaved {picture}")
    return 0


def _summaries(path: str, options: dict[str, Any]) -> Iterator[Summary]:
    splits = [options.pop("split")] if "split" in options else [None, "validation", "test"]
    seen = set()
    for split in splits:
        try:
            dataset = datasets.read_dataset(path, split=split, **options)
        except MissingSplitError:
            if split == splits[0]:
                raise
            continue
        if dataset._description not in seen:
            seen.add(dataset._description)
            try:
                yield summarize(dataset)
            except MixedImagesError:
                resized = datasets.read_dataset(path, split=split, **options, **_MIXED_IMAGES)
                yield summarize(resized, note="the images differ, and were resized to this")


def _describe(summary: Summary) -> Iterator[str]:
    dataset = summary.dataset
    shape = " x ".join(map(str, dataset.shape))
    yield dataset._description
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
