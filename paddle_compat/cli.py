"""The `paddle-compat` command."""

from __future__ import annotations

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

from paddle_compat.base.text import printable

COMMANDS = {
    "demo": "train a small network on handwritten digits",
    "run": "run a legacy program: a Python 2 script or a shell script",
    "train": "train or test a legacy config, with the flags of `paddle train`",
    "check": "list what will not work in a project, a program or a config",
    "inspect": "describe a data file or folder, or a saved model",
    "predict": "write a saved model's predictions for a data file",
    "export": "write a model as an ONNX file, or its weights as .npz or .safetensors",
    "devices": "list the devices that can be used, and what the others lack",
}


def _usage() -> str:
    rows = [f"  {name:<9}{summary}" for name, summary in COMMANDS.items()]
    ending = "`paddle-compat COMMAND --help` says more. PADDLE_COMPAT_TRACEBACK=1 shows tracebacks."
    return "\n".join(["usage: paddle-compat COMMAND [ARGUMENTS]", "", *rows, "", ending])


def main(argv: Sequence[str] | None = None) -> int:
    name, *arguments = list(sys.argv[1:] if argv is None else argv) or [""]
    if name in ("-h", "--help"):
        print(_usage())
        return 0
    if name == "--version":
        print("paddle-compat", version("paddle-compat"))
        return 0
    if name not in COMMANDS:
        if name:
            print(f"paddle-compat: unknown command {name!r}", file=sys.stderr)
        print(_usage(), file=sys.stderr)
        return 2
    try:
        status: int = importlib.import_module(f"paddle_compat.commands.{name}").main(arguments)
        if not getattr(sys.stdout, "closed", True):
            sys.stdout.flush()
    except KeyboardInterrupt:
        print(f"paddle-compat {name}: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader of our output, such as `head`, has seen enough. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        if os.environ.get("PADDLE_COMPAT_TRACEBACK") == "1":
            raise
        lines = [str(error) or type(error).__name__, *getattr(error, "__notes__", ())]
        text = "\n".join(map(printable, "\n".join(lines).split("\n")))
        print(f"paddle-compat {name}: error:", text, file=sys.stderr)
        return 1
    return status
