#!/bin/sh
# Tests paddle_compat on this machine's NVIDIA card, without a network, and writes one report.
# `run.sh --help` lists the options. PYTHON names the interpreter that has NumPy and PyTorch.
exec "${PYTHON:-python3}" -B "$(dirname "$0")/runner.py" "$@"
