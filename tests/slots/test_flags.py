import pytest

from paddle_compat import flags
from paddle_compat._flag_table import DEFAULTS
from paddle_compat._native import Matrix
from paddle_compat.errors import DeviceError, UnsupportError


@pytest.mark.parametrize(
    "argv",
    [
        ["--trainer_count=4", "--save_only_one=1", "--test_pass=-2"],
        ["-trainer_count=4", "-save_only_one=true", "-test_pass=-2"],
        ["--trainer_count", "4", "--save_only_one", "True", "--test_pass", "-2"],
        ["train.py", "--save_only_one", "--trainer_count=4", "--test_pass=-2"],
        [["--trainer_count=4", "--save_only_one", "--test_pass=-2"]],
    ],
)
def test_every_spelling_is_read(argv):
    flags.initPaddle(*argv)
    assert flags.getTrainerCount() == 4
    assert flags.get("save_only_one") is True
    assert flags.get("test_pass") == -2


@pytest.mark.parametrize("argv", [["--nowith_cost"], ["--with_cost", "0"], ["--with_cost=False"]])
def test_a_switch_can_be_turned_off(argv):
    flags.initPaddle(*argv)
    assert flags.get("with_cost") is False


def test_every_flag_is_accepted_at_its_default():
    flags.initPaddle(*(f"--{name}={value}" for name, value in DEFAULTS.items()))
    assert flags.snapshot() == DEFAULTS


def test_parse_returns_the_other_words_and_keeps_text_whole():
    argv = ["first", "--config_args=a=1,b=2", "--local", "second", "--", "--seed=3"]
    assert flags.parse(argv) == ["first", "second", "--seed=3"]
    assert (flags.get("config_args"), flags.get("seed")) == ("a=1,b=2", 1)


@pytest.mark.parametrize(
    ("argument", "error", "message"),
    [
        ("--use_gpus=0", ValueError, "unknown flag --use_gpus; did you mean --use_gpu"),
        ("--nonsense", ValueError, "unknown flag --nonsense"),
        ("--use_gpu=maybe", ValueError, "--use_gpu must be true, false, 1 or 0, got 'maybe'"),
        ("--seed=1.5", ValueError, "--seed must be an integer"),
        ("--trainer_count=0", ValueError, "--trainer_count must be at least 1"),
        ("--load_missing_parameter_strategy=guess", ValueError, "fail, rand, zero"),
        ("--save_dir", ValueError, "--save_dir needs a value"),
        ("--prev_batch_state", UnsupportError, "--prev_batch_state"),
        (4, TypeError, "got 4"),
    ],
)
def test_a_wrong_flag_is_named_and_changes_nothing(argument, error, message):
    before = flags.snapshot(), flags.initialisations()
    with pytest.raises(error, match=message):
        flags.initPaddle("--log_period=7", argument)
    assert (flags.snapshot(), flags.initialisations()) == before


def test_a_flag_without_dashes_is_not_ignored_silently():
    with pytest.warns(UserWarning, match="use_gpu=1"):
        flags.initPaddle("use_gpu=1")
    assert not flags.isUsingGpu()


def test_a_second_call_keeps_the_other_flags():
    count = flags.initialisations()
    flags.initPaddle("--seed=5")
    flags.initPaddle()
    assert (flags.get("seed"), flags.initialisations()) == (5, count + 2)


def test_overridden_flags_come_back_after_an_error():
    with pytest.raises(ZeroDivisionError), flags.overridden(seed=0):
        assert 1 / flags.get("seed")
    assert flags.get("seed") == 1


def test_a_gpu_that_is_missing_is_an_error_and_the_process_goes_on(no_gpu):
    assert not flags.isGpuVersion()
    for ask in [
        lambda: flags.initPaddle("--use_gpu=1"),
        lambda: flags.setUseGpu(True),
        lambda: Matrix.createZero(1, 1, True),
    ]:
        with pytest.raises(DeviceError):
            ask()
    assert not flags.isUsingGpu()
    assert Matrix.createZero(1, 1).getData() == [0]


def test_a_wrong_gpu_id_is_an_error_and_changes_nothing(gpu):
    with pytest.raises(DeviceError, match="99"):
        flags.initPaddle("--gpu_id=99")
    assert Matrix.createZero(1, 1).device == gpu.name


def test_new_data_follows_the_flag(gpu):
    assert flags.isGpuVersion()
    for use_gpu in [0, 1]:
        flags.initPaddle(f"--use_gpu={use_gpu}")
        assert Matrix.createZero(1, 1).isGpu() == flags.isUsingGpu() == use_gpu
