"""Tables of numbers in text, one sample a row: a label and its pixels, or any other features."""

from __future__ import annotations

from collections.abc import Sequence

from paddle_compat.base.text import Decoder
from paddle_compat.datasets import listing
from paddle_compat.datasets.classes import ClassTable
from paddle_compat.datasets.csv_columns import default_label, find_column, refuse_list_in_a_cell
from paddle_compat.datasets.csv_layout import Layout, find_layout
from paddle_compat.datasets.csv_records import label_name_among
from paddle_compat.datasets.csv_values import Table
from paddle_compat.datasets.dataset import Dataset
from paddle_compat.datasets.source import PathLike, Source


def read_csv(
    path: PathLike | Source,
    *,
    split: str | None = None,
    label: int | str | None = "auto",
    label_names: Sequence[str] | None = None,
    regression: bool = False,
    ignore: Sequence[int | str] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a table with one sample a row, or the `split` of a folder of such tables.

    Args:
        label: The label's column, by name or position, or None if there is none. By default it
            is the column named "label" or the like, or else the first.
        label_names: The classes in order, when the labels are words.
        regression: The label is a real number, not a class.
        ignore: Columns to leave out, by name or position.
        header, delimiter, decimal, encoding: Found from the file unless they are given.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    source, training = _find_table(Source.of(path), split)
    classes = ClassTable(label_names)
    layout = find_layout(source, Decoder(source.name, encoding), delimiter, header, classes)
    ignore = [ignore] if isinstance(ignore, str | int) else ignore
    ignored = {find_column(layout, column) for column in ignore}
    columns = [column for column in range(layout.margin, layout.width) if column not in ignored]
    if any(_lacks_the_label(layout, other, label, classes) for other in training):
        label_column = None
    elif label == "auto":
        label_column = default_label(layout, columns, classes, regression)
    else:
        label_column = None if label is None else find_column(layout, label)
    if delimiter is None and layout.delimiter == " ":
        refuse_list_in_a_cell(layout, label_column)
    features = [column for column in columns if column != label_column]
    if not features:
        raise source.error("no columns are left beside the label; pass label=None if it has none")
    table = Table(layout, features, label_column, classes, regression, decimal)
    title, shape = f"CSV {source.name}", (len(features),)
    return Dataset(title, table.blocks, shape, table.count, label_names, None, table.decisions)


def has_table_name(source: Source) -> bool:
    return listing.words(source.basename)[-1:] in [("csv",), ("tsv",)]


def _find_table(place: Source, split: str | None) -> tuple[Source, list[Source]]:
    """The table of `split`, and the training split's if that is another."""
    source, tables = place, list[Source]()
    if listing.is_collection(place):
        levels = (list(filter(has_table_name, files)) for files in listing.levels(place))
        tables = next((tables for tables in levels if listing.in_split(tables, split)), [])
        source = listing.choose(tables, split, place, "CSV file")
    else:
        listing.refuse_split(place, split)
    if source.member is None:
        tables += filter(has_table_name, map(Source, listing.counterparts(source.path)))
    training = [one for one in tables if listing.splits_of(one) == {"train"}]
    return source, [] if "train" in listing.splits_of(source) else training


def _lacks_the_label(
    layout: Layout, training: Source, label: int | str | None, classes: ClassTable
) -> bool:
    """True for a test table without answers: the training table less its label's column."""
    decoder = Decoder(training.name, layout.decoder.encoding, warn=False)
    try:
        full = find_layout(training, decoder, layout.delimiter, None, classes)
    except (ValueError, OSError):  # Its faults are reported when it is read itself.
        return False
    if not isinstance(label, str) or full.width != layout.width + 1:
        return False
    if full.names is None or layout.names is None:
        return label == "auto" and full.names == layout.names
    missing = {name.lower() for name in full.names} - {name.lower() for name in layout.names}
    named = label_name_among(full.names) if label == "auto" else label.lower()
    return len(missing) == 1 and (named in missing or named is None)
