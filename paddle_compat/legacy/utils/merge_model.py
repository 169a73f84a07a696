"""Joins a network and its parameters into one file, as `paddle merge_model` does."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from paddle_compat import flags
from paddle_compat.config import parse_config
from paddle_compat.config.graph import Layers
from paddle_compat.legacy.v2.topology import Topology
from paddle_compat.models.merged import write_merged
from paddle_compat.models.stored import read_stored
from paddle_compat.training.saving import pass_folders

__all__ = ["merge_v2_model"]


def merge_v2_model(
    net: Layers, param_file: str | os.PathLike[str], output_file: str | os.PathLike[str]
) -> None:
    """Merge the network that ends in the layer `net` with a parameter tar, compressed or not."""
    network = Topology(net).proto()
    write_merged(output_file, network, read_stored(param_file).values_for(network))


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("paddle merge_model", description=__doc__, allow_abbrev=False)
    parser.add_argument("--model_dir", "-model_dir", required=True, help="a pass folder")
    parser.add_argument("--model_file", "-model_file", required=True, help="the file to write")
    parser.add_argument("--config_file", "-config_file", help="default: the folder's own copy")
    options, others = parser.parse_known_args(argv)
    if unknown := flags.parse(others):  # Scripts also give --config_args and --use_gpu.
        parser.error(f"{unknown[0]!r} is not a flag")
    path = options.config_file or flags.get("config") or pass_folders.config_in(options.model_dir)
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    config = parse_config(path, flags.get("config_args"))
    values = read_stored(options.model_dir).values_for(config.model_config)
    write_merged(options.model_file, config, values)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (ValueError, OSError, FloatingPointError) as error:
        sys.exit(f"paddle merge_model: error: {error}")
