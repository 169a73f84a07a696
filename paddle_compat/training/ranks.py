"""The processes that train together, over MPI."""

from __future__ import annotations

import array
import atexit
import contextlib
import enum
import functools
import os
import sys
import time
from types import TracebackType
from typing import Any, NoReturn, TypeVar

import numpy as np

from paddle_compat import flags
from paddle_compat.base import stderr
from paddle_compat.errors import UnsupportError

T = TypeVar("T")

_ZEROS = (0.0,) * 4  # As many as the numbers that a meeting can add up.
_PIECE = 2**30  # Counts in MPI before version 4 are 32-bit.


class Purpose(enum.IntEnum):
    """What a rank has come to the others for."""

    STEP = 0
    GATHER = 1
    BROADCAST = 2
    EXIT = 3


_MARKS = [tuple(float(each == purpose) for each in Purpose) for purpose in Purpose]


def launched_count() -> int:
    """How many processes the launcher started, this one included, or 0 if it does not tell."""
    names = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"]
    if "PMIX_RANK" in os.environ:  # Under `srun` alone, the tasks may have nothing in common.
        names += ["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]
    counts = (os.environ.get(name, "") for name in names)
    return next((int(count) for count in counts if count.isdecimal()), 0)


def is_one_of_several() -> bool:
    """Some launchers give only the address at which MPI can ask for the count."""
    count = launched_count()
    return count > 1 if count else "PMI_PORT" in os.environ or "PMIX_RANK" in os.environ


class Ranks:
    """One process on its own. `MpiRanks` has the same calls for several."""

    rank = 0
    size = 1

    def gather(self, item: T) -> list[T]:
        """Every rank's item, on every rank."""
        return [item]

    def broadcast(self, item: T) -> T:
        """Rank 0's item."""
        return item


class SharedMemory:
    """Room that each rank of one machine writes and all of them read.

    It has two turns, so that a quick rank can write the next step while a slow one still reads.
    """

    VALUES = 1 << 19  # For a rank and a turn. A container may have only 64 MB to share.
    MOST_RANKS = 4  # Each reads from all the others, which stops paying with more.

    def __init__(self, mpi: Any, comm: Any) -> None:
        self._window = mpi.Win.Allocate_shared(2 * 4 * self.VALUES, 4, comm=comm)
        self._window.Lock_all(mpi.MODE_NOCHECK)
        rooms = [self._window.Shared_query(rank)[0] for rank in range(comm.Get_size())]
        halves = [np.frombuffer(room, np.float32, 2 * self.VALUES).reshape(2, -1) for room in rooms]
        self.turns: list[list[np.ndarray]] = [[each[turn] for each in halves] for turn in (0, 1)]
        self.turn = 0
        self.rank: int = comm.Get_rank()
        self.synchronize = self._window.Sync

    def close(self) -> None:
        self._window.Unlock_all()
        self._window.Free()


class MpiRanks(Ranks):
    """Every exchange starts with `meet`, so ranks that have parted ways fail and never hang."""

    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self._comm = mpi.COMM_WORLD.Dup()  # The program may use the original for its own ends.
        self._gradient_comm = self._comm.Dup()  # Its sums start before the ranks have met.
        self.rank = self._comm.Get_rank()
        self.size = self._comm.Get_size()
        self._pid = os.getpid()
        self._previous_hook = sys.excepthook
        sys.excepthook = self._abort_on_error
        atexit.register(self._leave)

    def meet(self, purpose: Purpose, *numbers: float) -> list[float]:
        """Wait for the other ranks, and return the sums of everybody's numbers."""
        message = array.array("d", (*_MARKS[purpose], *numbers, *_ZEROS[len(numbers) :]))
        self._comm.Allreduce(self._mpi.IN_PLACE, message)
        sums, first = message.tolist(), len(_MARKS)
        if sums[purpose] != self.size:
            calls = [f"{sums[p]:.0f} came to {p.name.lower()}" for p in Purpose if sums[p]]
            raise RuntimeError(f"the MPI ranks must make the same calls, but {', '.join(calls)}")
        return sums[first : first + len(numbers)]

    def start_adding_up(self, values: np.ndarray) -> list[Any]:
        """Requests that sum a flat array over the ranks, in place. Meet before waiting for them."""
        pieces = (values[start : start + _PIECE] for start in range(0, len(values), _PIECE))
        return [self._gradient_comm.Iallreduce(self._mpi.IN_PLACE, piece) for piece in pieces]

    @functools.cached_property
    def shared_memory(self) -> SharedMemory | None:
        """None unless there are only a few ranks, all on one machine. All must ask together."""
        machine = self._comm.Split_type(self._mpi.COMM_TYPE_SHARED)
        is_all = machine.Get_size() == self.size <= SharedMemory.MOST_RANKS
        return SharedMemory(self._mpi, machine) if is_all else None

    def gather(self, item: T) -> list[T]:
        self.meet(Purpose.GATHER)
        return self._comm.allgather(item)

    def broadcast(self, item: T) -> T:
        self.meet(Purpose.BROADCAST)
        return self._comm.bcast(item)

    def broadcast_array(self, values: np.ndarray) -> None:
        """Overwrite a flat array with rank 0's."""
        self.meet(Purpose.BROADCAST)
        for start in range(0, len(values), _PIECE):
            self._comm.Bcast(values[start : start + _PIECE])

    def _is_running(self) -> bool:
        return os.getpid() == self._pid and not self._mpi.Is_finalized()

    def abort(self, status: int = 1) -> NoReturn:
        """End every rank."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, OSError, ValueError):
                stream.flush()
        time.sleep(0.1)  # A launcher drops the output that it has not yet passed on.
        self._mpi.COMM_WORLD.Abort(status)
        os._exit(status)

    def _abort_on_error(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self._previous_hook(kind, error, trace)
        if self._is_running():
            self.abort()

    def _leave(self) -> None:
        if self._is_running():
            try:
                self.meet(Purpose.EXIT)
            except RuntimeError:
                stderr.write(f"rank {self.rank} ended while others were still training\n")
                self.abort()
            if memory := vars(self).get("shared_memory"):
                memory.close()


@functools.cache
def _world() -> Ranks:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # RuntimeError: mpi4py found no MPI library.
        raise UnsupportError(
            "training on several ranks needs mpi4py and an MPI library: "
            f"pip install 'paddle-compat[mpi]' mpich ({error})"
        ) from error
    size = MPI.COMM_WORLD.Get_size()
    if size == 1 and launched_count() > 1:
        raise RuntimeError(
            f"the launcher started {launched_count()} processes, but MPI sees one: "
            "it and mpi4py belong to different MPI libraries"
        )
    return MpiRanks(MPI) if size > 1 else Ranks()


def join_ranks() -> Ranks:
    """The ranks of this MPI job. Outside one, this process alone."""
    ranks = _world()
    trainers = flags.get("num_gradient_servers")
    if trainers > 1 and trainers != ranks.size:
        raise UnsupportError(
            f"--num_gradient_servers={trainers}, but this job has {ranks.size} MPI rank(s). "
            f"There is no parameter server: start the trainers with `mpiexec -n {trainers}`"
        )
    return ranks
