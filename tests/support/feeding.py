"""Reads batches back as plain lists, and runs small programs that feed."""

import os
import subprocess
import sys
import textwrap
import threading
import time

from paddle_compat import Matrix, integer_value

IDS = [integer_value(10**6)]


def counting(count):
    """A reader whose samples reveal where they came from."""
    return lambda: ((index,) for index in range(count))


def ids(batch, slot=0):
    return without_mirror(batch.getSlotIds(slot)).getData()


def without_mirror(slot):
    """So that on a GPU the uploaded bytes are read, and not their copy on the host."""
    is_sparse = isinstance(slot, Matrix) and slot.isSparse()
    (slot._sparse_parts()[0] if is_sparse else slot)._storage.drop_host_copy()
    return slot


def id_batches(feeder):
    return [ids(batch) for batch in feeder]


def flat_ids(feeder):
    return [each for batch in feeder for each in ids(batch)[: batch.num_samples]]


def read_slot(batch, slot=0):
    """(steps, sequence starts, sub-sequence starts)"""
    matrix = batch.getSlotValue(slot)
    if matrix is None:
        steps = ids(batch, slot)
    elif not matrix.isSparse():
        steps = without_mirror(matrix).copyToNumpyMat().tolist()
    elif without_mirror(matrix).getSparseValueType():
        rows = range(matrix.getHeight())
        steps = [[tuple(pair) for pair in matrix.getSparseRowColsVal(row)] for row in rows]
    else:
        steps = [list(matrix.getSparseRowCols(row)) for row in range(matrix.getHeight())]
    starts = (
        batch.getSlotSequenceStartPositions(slot),
        batch.getSlotSubSequenceStartPositions(slot),
    )
    return steps, *(None if each is None else each.getData() for each in starts)


def feeding_threads():
    return [each for each in threading.enumerate() if each.name.startswith("paddle-compat")]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def start_program(text, **options):
    code = "import os, sys, time\nfrom paddle_compat import *\n" + textwrap.dedent(text)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-u", "-c", code], env=os.environ, **pipes, **options)


def run_program(text):
    """What the program printed. It must end well, and write nothing to standard error."""
    with start_program(text) as process:
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    return output


def listed(batch):
    """A plain batch, or a list of them, with lists in place of its arrays."""
    if isinstance(batch, dict):
        return {key: listed(part) for key, part in batch.items()}
    if isinstance(batch, tuple | list):
        return getattr(batch, "_make", type(batch))(map(listed, batch))
    return batch.tolist() if hasattr(batch, "tolist") else batch
