"""`paddle-compat inspect`, for a pass folder, a parameter tar or a merged model."""

from __future__ import annotations

import argparse
import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat.base.text import printable
from paddle_compat.commands.model_flags import prepare_for_config
from paddle_compat.commands.model_picture import draw_model
from paddle_compat.commands.tables import aligned, layer_table
from paddle_compat.feeding.input_types import spelling
from paddle_compat.models.model import network_of
from paddle_compat.models.slots import Slots
from paddle_compat.models.stored import FOLDER, StoredModel, read_stored
from paddle_compat.training.saving import pass_folders


def inspect_model(options: argparse.Namespace) -> int:
    """A config is run only if the command line asks for that. Damage gives the status 1."""
    runs_config = options.config or options.config_args
    if runs_config:
        prepare_for_config(options.path, options.config, options.python3)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        stored = read_stored(options.path)
    network, types = stored.network, stored.input_types
    if runs_config:
        network, types = network_of(stored, options.config, options.config_args)
        stored.configs |= {each.name: each for each in network.parameters}
    faults = [*dict.fromkeys(map(str, _faults(stored, network)))]
    lines = [*_parameter_lines(stored), "", *_network_lines(stored, network, types)]
    lines += [f"warning  {each.message}" for each in caught] + [f"error    {x}" for x in faults]
    print("\n".join(map(printable, lines)), flush=True)
    if options.picture is not None:
        draw_model(stored, network, options.picture)
        print(f"\nsaved {printable(options.picture)}")
    return int(bool(faults))


def _faults(stored: StoredModel, network: Any) -> Iterator[Exception]:
    for config in network.parameters if network is not None else ():
        try:
            stored.fitting(config)
        except (ValueError, RuntimeError) as error:
            yield error
    yield from stored.damaged.values()


def _parameter_lines(stored: StoredModel) -> Iterator[str]:
    total = sum(values.size for values in stored.values.values())
    yield f"{stored.kind} {stored.path}: {len(stored.values)} parameters, {total:,} values"
    yield ""
    titles = ("Parameter", "Shape", "Lowest", "Highest", "Mean", "Deviation", "")
    yield from aligned([titles, *(_row(stored, name) for name in stored.values)], "<>>>>><")
    if stored.kind == FOLDER:
        parameters = {name.partition(os.sep)[0] for name in (*stored.values, *stored.damaged)}
        if others := sorted(set(os.listdir(stored.path)) - parameters):
            yield from ("", f"Other files: {', '.join(others)}")


def _row(stored: StoredModel, name: str) -> tuple[str, ...]:
    values = stored.values[name]
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    figures = ["-"] * 4
    if finite.size:
        spread = (finite.mean(dtype=np.float64), finite.std(dtype=np.float64))
        figures = [f"{figure:.4g}" for figure in (finite.min(), finite.max(), *spread)]
    nans = int(np.isnan(values).sum())
    counts = {"NaN": nans, "infinite": values.size - finite.size - nans}
    notes = [f"{count:,} {kind}" for kind, count in counts.items() if count]
    if name in stored.configs and stored.configs[name].is_static:
        notes.append("static")
    return name, " x ".join(map(str, stored.shaped(name).shape)), *figures, ", ".join(notes)


def _network_lines(stored: StoredModel, network: Any, types: Slots | None) -> Iterator[str]:
    if network is None:
        config = pass_folders.config_copy_in(stored.path)
        yield (
            f"Its layers are in {config}. To run that file and list them, give it as --config."
            if config
            else "It holds no layers. To list them, give its config file as --config."
        )
        return
    yield from layer_table(network)
    known = {name: f"{name} ({spelling(slot)})" for name, slot in (types or {}).items()}
    yield ""
    yield f"Slots: {', '.join(known.get(name, name) for name in network.input_layer_names)}"
    yield f"Outputs: {', '.join(network.output_layer_names)}"
