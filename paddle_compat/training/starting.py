"""From flags and a config to a training loop that stands at the right place."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from paddle_compat import config as config_language
from paddle_compat import flags
from paddle_compat.nn.network import Network
from paddle_compat.training import log
from paddle_compat.training.loop import TrainingLoop
from paddle_compat.training.ranks import Ranks
from paddle_compat.training.saving import pass_folders
from paddle_compat.training.saving.checkpoints import Checkpoints, Start
from paddle_compat.training.saving.state_file import unreadable
from paddle_compat.training.state import State, first_difference


def config_path() -> str:
    """`--config`, or else the copy in the folder that training starts from."""
    if flags.get("config"):
        return flags.get("config")
    if flags.get("init_model_path"):
        return pass_folders.config_in(flags.get("init_model_path"))
    if flags.get("start_pass") and flags.get("save_dir"):
        folder = pass_folders.folder_of(flags.get("save_dir"), flags.get("start_pass") - 1)
        return pass_folders.config_in(folder)
    raise FileNotFoundError("no config was given: use --config=FILE")


def parse_flagged_config(ranks: Ranks) -> Any:
    path = config_path()
    switches = ("local", "with_cost", "use_gpu", "parallel_nn", "use_mkldnn")
    arguments = [f"{name}={int(flags.get(name))}" for name in switches]
    trainer_id = ranks.rank if ranks.size > 1 else flags.get("trainer_id")
    arguments += [f"trainer_id={trainer_id}", "cudnn_version=0", flags.get("config_args")]
    config = config_language.parse_config(path, ",".join(filter(None, arguments)))
    config.config_file = path
    return config


def apply_flags(config: Any) -> None:
    for name in ("save_dir", "init_model_path", "start_pass"):
        if flags.get(name):
            setattr(config, name, flags.get(name))


def _restore(loop: TrainingLoop, state: State, has_data: bool) -> None:
    loop.updates.load_state(state["updates"])
    position = state["position"]
    if position["within_pass"] or flags.get("seed") == 0:
        loop.network.seed = int(state["seed"]) % 2**32
    if has_data:
        loop.draws.load_state(state)
    elif loop.config.HasField("data_config"):
        loop.draws.resume_program(state)
    if position["within_pass"]:
        loop.step.pass_id = position["pass"]
        loop.step.batch, loop.saves = position["batch"], position["saves"]
        for tally, saved in zip((loop.whole_pass, loop.period), state["tallies"], strict=True):
            tally.add_state(saved)
        loop.log.info(log.OTHER, "Going on after batch {batch} of pass {pass}".format_map(position))


def _continue(loop: TrainingLoop, checkpoints: Checkpoints, start: Start, has_data: bool) -> bool:
    """Returns whether there was a state that fits."""
    if start.state is None:
        return False
    path = Path(start.folder or "", pass_folders.STATE_FILE)
    if where := first_difference(loop.updates.state(), start.state.get("updates")):
        loop.log.warning(
            f"{path} is of another network or optimizer (it differs at {where}): "
            "the optimizer starts afresh, at the beginning of the pass"
        )
        return False
    try:
        checkpoints.set_trained_values(start.state)
        _restore(loop, start.state, has_data)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise unreadable(path, repr(error)) from error
    return True


def start_training(
    config: Any,
    network: Network,
    ranks: Ranks,
    passes: range = range(0),
    start_pass_given: bool = False,
) -> TrainingLoop:
    """`passes` are those to be run on the config's own data, if the caller will do that."""
    out = log.Log(ranks.rank)
    checkpoints = Checkpoints(config, network, out)
    start = Start()
    if ranks.rank == 0:
        if passes:
            checkpoints.check_ahead()
            checkpoints.lock()
        start = checkpoints.find_start(passes, start_pass_given)
        checkpoints.set_values(start)
    start, network.seed = ranks.broadcast((start, network.seed))
    loop = TrainingLoop(config, network, ranks, out, checkpoints)
    if not _continue(loop, checkpoints, start, has_data=bool(passes)):
        loop.updates.prune_values()
    return loop
