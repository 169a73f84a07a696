"""`paddle-compat train`: the legacy `paddle train`."""

from __future__ import annotations

import os
import re
import site
import sysconfig
import traceback
from collections.abc import Sequence
from pathlib import Path

from paddle_compat import flags
from paddle_compat.base import random_state, stderr
from paddle_compat.base.text import printable
from paddle_compat.legacy import launch
from paddle_compat.nn.randomness import current_seed
from paddle_compat.training import jobs, starting
from paddle_compat.training.ranks import MpiRanks, Ranks, is_one_of_several, join_ranks

_USAGE = """\
usage: paddle-compat train --config=FILE [FLAGS]

Trains or tests a legacy config. Under `mpiexec -n N`, the ranks share each batch.

  --config=FILE  --config_args=a=1,b=2     the config, and what get_config_arg() gives
  --job=train|test|time|checkgrad
  --num_passes=100                         how many passes to run
  --save_dir=DIR                           gets pass-00000, pass-00001, ...
  --saving_period=1  --saving_period_by_batches=0  --save_only_one=0
  --start_pass=N                           go on from where pass N stopped, or from pass N - 1
  --init_model_path=DIR                    start from a saved model, or go on from a checkpoint
  --load_missing_parameter_strategy=fail|rand|zero
  --log_period=100  --dot_period=1  --test_period=0  --show_parameter_stats_period=0
  --model_list=FILE  --test_pass=N  --predict_output_dir=DIR          for --job=test
  --use_gpu=0  --gpu_id=0  --trainer_count=1  --seed=1
  --python3                                do not give the config and provider Python 2 meaning

The other flags of `paddle train` are accepted where they cannot change a result.
SIGTERM and Ctrl-C save a checkpoint, from which training goes on exactly."""

_JOBS = ("train", "test", "time", "checkgrad")


def _run_job(ranks: Ranks, start_pass_given: bool) -> int:
    # Legacy providers draw from these generators. Seeding them lets a run repeat.
    random_state.seed(ranks.broadcast(current_seed()))
    config = starting.parse_flagged_config(ranks)
    starting.apply_flags(config)
    job = flags.get("job")
    if job == "train":
        return jobs.train(config, ranks, start_pass_given)
    if job == "test":
        return jobs.test(config, ranks)
    if job == "time":
        return jobs.time_batches(config, ranks)
    return jobs.check_gradient(config)


def _read_flags(words: list[str]) -> None:
    if others := flags.parse(words):
        raise ValueError(f"{others[0]!r} is not a flag; flags look like --name=value")
    if flags.get("job") not in _JOBS:
        raise ValueError(f"--job must be one of {', '.join(_JOBS)}, got {flags.get('job')!r}")
    if flags.get("predict_output_dir") and flags.get("job") != "test":
        raise ValueError("--predict_output_dir needs --job=test")
    if flags.get("feat_file") and flags.get("job") != "test":
        raise ValueError("--feat_file needs --job=test")


def _note_place_in_program(error: BaseException) -> None:
    """The command prints no traceback, so say which of the user's lines it came through."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    libraries += [*site.getsitepackages(), str(Path(__file__).parents[1])]
    for frame in reversed(frames):
        path = os.path.abspath(frame.filename)
        if os.path.isfile(path) and not any(map(Path(path).is_relative_to, libraries)):
            place = f"{os.path.relpath(path)}, line {frame.lineno}"
            notes = [*getattr(error, "__notes__", ())]
            if f"line {frame.lineno}" not in f"{error}{notes}":
                notes.append(f"  {type(error).__name__} in {place}: {frame.line}")
                vars(error)["__notes__"] = notes
            return


def main(argv: Sequence[str]) -> int:
    if {"-h", "-help", "--help"} & set(argv):
        print(_USAGE)
        return 0
    _read_flags([word for word in argv if word.strip() and word != "--python3"])
    folders = [os.getcwd(), os.path.dirname(os.path.abspath(starting.config_path()))]
    launch.start(folders, translate="--python3" not in argv)  # It may restart the process.
    ranks = join_ranks() if is_one_of_several() or not flags.get("local") else Ranks()
    start_pass_given = any(re.match(r"--?start[_-]pass(=|$)", word) for word in argv)
    try:
        return _run_job(ranks, start_pass_given)
    except (Exception, KeyboardInterrupt) as error:
        _note_place_in_program(error)
        if not isinstance(ranks, MpiRanks):
            raise
        if os.environ.get("PADDLE_COMPAT_TRACEBACK") == "1":
            traceback.print_exc()
        lines = [str(error) or type(error).__name__, *getattr(error, "__notes__", ())]
        text = "\n".join(map(printable, " ".join(lines).split("\n")))
        stderr.write(f"paddle-compat train: error on rank {ranks.rank}: {text}\n")
        ranks.abort()
