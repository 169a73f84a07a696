"""The double of nvcc: compiles `kernel.cu` for the host, into an image for the driver double."""

import re
import struct
import subprocess
import sys
from pathlib import Path

COMPILER = ["g++", "-std=c++20", "-w", "-x", "c++"]
KERNEL = re.compile(r'extern "C" __global__ void\s+(?:#.*\s+)*(\w+)')


def host_source(preprocessed):
    """Give each kernel an entry, and make a coroutine of each that has a barrier."""
    head, *parts = KERNEL.split(preprocessed)
    pieces = [head]
    for name, rest in zip(parts[::2], parts[1::2], strict=True):
        pieces += [f"static {'runtime::Thread' if 'co_await' in rest else 'void'} {name}", rest]
    for name in parts[::2]:
        entry = f"runtime::describe<{name}>({name})"
        pieces.append(f'\nextern "C" const KernelEntry entry_of_{name} = {entry};')
    return "".join(pieces)


def main():
    runtime = Path(__file__).with_name("kernel_runtime.h")
    preprocess = [*COMPILER, "-E", "-include", runtime, sys.argv[-1]]
    source = host_source(subprocess.check_output(preprocess, text=True))
    build = [*COMPILER, "-O1", "-shared", "-fPIC", "-fno-gnu-unique", "-o", "kernel.so", "-"]
    subprocess.run(build, input=source, text=True, check=True)
    library = Path("kernel.so").read_bytes()
    Path("kernel.cubin").write_bytes(struct.pack("q", len(library)) + library)


if __name__ == "__main__":
    main()
