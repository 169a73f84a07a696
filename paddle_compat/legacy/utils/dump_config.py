"""Prints the messages that a config builds: `python -m paddle.utils.dump_config`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from paddle_compat.config import parse_config

__all__ = ["main"]


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("python -m paddle.utils.dump_config", description=__doc__)
    parser.add_argument("config")
    parser.add_argument("config_args", nargs="?", default="", help="as in a=1,b=2")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--whole", action="store_true", help="also the settings and data sources")
    form.add_argument("--binary", action="store_true", help="the model as protobuf bytes")
    options = parser.parse_args(argv)
    config = parse_config(options.config, options.config_args)
    if options.binary:
        sys.stdout.buffer.write(config.model_config.SerializeToString())
    else:
        print(config if options.whole else config.model_config)


if __name__ == "__main__":
    main(sys.argv[1:])
