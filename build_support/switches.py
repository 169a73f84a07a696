"""The environment variables that change a build. Each is switched on by `=1`."""

import os


def _is_on(name: str) -> bool:
    return os.environ.get(f"PADDLE_COMPAT_{name}", "0") not in ("", "0")


# Build with AddressSanitizer and UBSan.
SANITIZE = _is_on("SANITIZE")
# Make the compiler's warnings errors.
WERROR = _is_on("WERROR")
# For tests: compile the 16-lane routines for AVX2, and run them in place of AVX-512.
EMULATE_AVX512 = _is_on("EMULATE_AVX512")
