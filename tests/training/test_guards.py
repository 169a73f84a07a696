"""Training harms none of the user's files, and loads no damage without a word."""

import bz2
import copy
import errno
import fcntl
import gzip
import importlib.util
import io
import itertools
import lzma
import os
import pickle
import random
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
import threading
import tracemalloc
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import py_paddle
from paddle_compat import Feeder, dense_vector, export_onnx, integer_value
from paddle_compat import swig_paddle as api
from paddle_compat.base import atomic
from paddle_compat.config import messages
from paddle_compat.legacy import v2 as paddle
from paddle_compat.nn import parameter_file
from paddle_compat.training.saving import pass_folders, state_file
from paddle_compat.training.saving.parameter_tar import read_tar, write_tar
from support import training
from support.trainer_project import COMMAND, run_apart, saved_values
from support.v2_models import SAMPLES, batches, classifier, new_network, trainer_for  # noqa: F401

ONLY_ONE = ["--num_passes=1", "--start_pass=1", "--save_only_one=1", "--save_dir=m"]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("keep", [shutil.copytree, lambda _, name: os.symlink("pass-00000", name)])
def test_save_only_one_spares_a_model_kept_under_another_name(train, keep):
    train("--num_passes=1", "--save_dir=m")
    keep("m/pass-00000", "m/best")
    before = contents("m/best/")
    train(*ONLY_ONE, "--init_model_path=m/best")
    assert contents("m/best/") == before != {}


def test_save_only_one_removes_only_what_a_save_wrote(train):
    train("--num_passes=1", "--save_dir=m")
    Path("m/pass-00000/notes.txt").write_text("mine")
    train(*ONLY_ONE)
    assert os.listdir("m/pass-00000") == ["notes.txt"]


@pytest.mark.parametrize("change", ["edited", "legacy"])
def test_save_only_one_spares_a_pass_that_it_did_not_write_as_it_is(train, change):
    train("--num_passes=1", "--save_dir=m")
    if change == "edited":
        parameter_file.write("m/pass-00000/table", np.ones(60))
    else:
        os.remove("m/pass-00000/training_state.zip")
    before = contents("m/pass-00000")
    train(*ONLY_ONE)
    assert contents("m/pass-00000") == before


def test_ruined_weights_replace_no_model(tmp_path):
    model = classifier()
    hidden = paddle.layer.fc(model.x, 2, act=paddle.activation.Tanh(), name="hidden")
    scores = paddle.layer.fc(hidden, 2, act=paddle.activation.Softmax(), name="scores")
    model.cost = paddle.layer.classification_cost(scores, model.label)
    model.parameters = paddle.parameters.create(model.cost)
    trainer, path = trainer_for(model), tmp_path / "model.tar"
    model.parameters.to_tar(path)
    before = path.read_bytes()
    trainer.train(lambda: [[([np.inf, 0, 0, 0], 1)]])  # tanh saturates, so the cost is finite.
    weights = trainer.__gradient_machine__.getParameter(0)
    for save in (model.parameters.to_tar, trainer.save_parameter_to_tar, weights.save):
        with pytest.raises(FloatingPointError, match=r"'_hidden\.w0' is NaN.*model\.tar"):
            save(path)
    if importlib.util.find_spec("onnx"):
        with pytest.raises(FloatingPointError, match=r"'_hidden\.w0' is NaN"):
            export_onnx(trainer.__gradient_machine__, [dense_vector(4), integer_value(2)], path)
    with pytest.raises(FloatingPointError):
        model.parameters.to_tar(stream := io.BytesIO())
    assert (path.read_bytes(), stream.getvalue()) == (before, b"")


@pytest.mark.subprocess
def test_a_second_run_cannot_share_a_save_dir_with_a_live_one(train):
    api.initPaddle("--save_dir=out")
    first = api.Trainer.create(training.classifier())
    first.startTrainPass()
    second = run_apart("--num_passes=1", "--save_dir=out")
    assert second.returncode == 1
    assert "another run is saving into out" in second.stderr
    first.finishTrain()
    assert run_apart("--num_passes=1", "--save_dir=out").returncode == 0


def test_writers_of_one_file_never_share_a_scratch_name(tmp_path):
    with atomic.new_file(tmp_path / "m") as first:
        with atomic.new_file(tmp_path / "m") as second:
            second.write(b"second")
        first.write(b"first")
    assert contents(tmp_path) == {tmp_path / "m": b"first"}


def test_a_live_writer_in_another_container_keeps_its_scratch_file(tmp_path):
    theirs, left = tmp_path / f".m.partial-{os.getpid()}-0", tmp_path / ".m.partial-1-0"
    left.touch()
    with open(theirs, "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with atomic.new_file(tmp_path / "m"):
            pass
    assert set(tmp_path.iterdir()) == {theirs, tmp_path / "m"}


def test_a_save_that_is_cut_short_loses_no_file_of_the_users(tmp_path, monkeypatch):
    def save():
        pass_folders.write_folder(str(tmp_path / "pass"), {"a/w": np.ones(1)}, {}, {})

    save()
    (tmp_path / "pass/a/notes").write_text("mine")
    save()
    assert (tmp_path / "pass/a/notes").read_text() == "mine"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(atomic, "_take_over", lambda *_: signal.raise_signal(signal.SIGINT))
        save()
    save()
    assert b"mine" in contents(tmp_path).values()


def test_a_test_job_without_its_model_keeps_the_earlier_predictions(train):
    train("--num_passes=1", "--save_dir=m")
    words = ["--job=test", "--predict_output_dir=out"]
    train(*words, "--init_model_path=m/pass-00000")
    before = contents("out")
    with pytest.raises(FileNotFoundError):
        train(*words, "--init_model_path=m/pass-0")
    assert contents("out") == before and all(before.values())


def test_a_pipe_and_a_private_file_stay_what_they_are(tmp_path):
    parameters, private, pipe = classifier().parameters, tmp_path / "private", tmp_path / "pipe"
    private.touch(0o600)
    parameters.to_tar(private)
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    writer = threading.Thread(target=parameters.to_tar, args=[pipe])
    writer.start()
    assert pipe.read_bytes() == private.read_bytes()
    writer.join()
    assert pipe.is_fifo()


def test_a_private_pass_folder_stays_private(train):
    train("--num_passes=1", "--save_dir=m")
    os.chmod("m/pass-00000", 0o700)
    os.chmod("m/pass-00000/table", 0o600)
    train("--num_passes=1", "--save_dir=m")
    assert stat.S_IMODE(os.stat("m/pass-00000").st_mode) == 0o700
    assert stat.S_IMODE(os.stat("m/pass-00000/table").st_mode) == 0o600


def small_tar(names=("w",)):
    values = np.random.default_rng(0).normal(size=12).astype(np.float32)
    write_tar(stream := io.BytesIO(), [(config_of(name), values) for name in names])
    return stream.getvalue()


def config_of(name):
    return messages.ParameterConfig(name=name, size=12)


def listed(parameters):
    return {name: (config, values.tolist()) for name, (config, values) in parameters.items()}


def flipped(data, every=1):
    for bit in range(0, 8 * len(data), every):
        yield data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


@pytest.mark.parametrize(
    ("pack", "opened"),
    [
        (gzip.compress, None),
        (gzip.compress, gzip.open),
        (bz2.compress, None),
        (lzma.compress, None),
    ],
)
def test_no_flipped_bit_of_a_compressed_tar_loads_other_values(pack, opened):
    truth, refused = listed(read_tar(io.BytesIO(small_tar()))), 0
    for data in flipped(pack(small_tar()), 1 if pack is gzip.compress else 7):
        try:
            found = read_tar((opened or (lambda file: file))(io.BytesIO(data)))
        except ValueError:
            refused += 1
        else:
            assert listed(found) == truth
    assert refused > 100


def test_no_flipped_bit_of_a_checkpoint_loads_without_a_word(tmp_path):
    folder, state = tmp_path / "pass-00000", {"steps": 3, "sums": np.arange(2)}
    pass_folders.write_folder(str(folder), {"w": np.float32([1, 2])}, {"c.py": b"x = 1"}, state)
    for name in ("w", "c.py", "path.txt"):
        original = (folder / name).read_bytes()
        for data in flipped(original):
            (folder / name).write_bytes(data)
            (warning,) = pass_folders.changes_in(str(folder))
            assert str(folder / name) in warning
        (folder / name).write_bytes(original)
    path = folder / pass_folders.STATE_FILE
    truth = repr(state_file.read_state(path))
    for data in flipped(path.read_bytes(), 3):
        path.write_bytes(data)
        try:
            found = repr(state_file.read_state(path))
        except ValueError as error:
            assert str(path) in str(error)
        else:
            assert found == truth


def test_every_way_to_load_a_folder_warns_of_a_changed_file(train):
    train("--num_passes=1", "--save_dir=m")
    ways = [["--start_pass=1"], ["--init_model_path=m/pass-00000"], ["--job=test", "--test_pass=0"]]
    assert "has changed" not in train("--num_passes=1", "--save_dir=m", *ways[0])
    path = Path("m/pass-00000/table")
    path.write_bytes([*flipped(path.read_bytes()[:17])][-8] + path.read_bytes()[17:])
    with pytest.warns(UserWarning, match=f"{path} has changed"):
        machine = api.GradientMachine.loadFromConfigFile("config.py", "m/pass-00000")
    for load in (machine.getParameter(0).load, py_paddle.loadParameterFile):
        with pytest.warns(UserWarning, match=f"{path} has changed"):
            load(path)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        py_paddle.loadParameterFile("m/pass-00000/___fc_layer_1__.w0")
    for words in reversed(ways):
        shutil.copytree("m", "copy", dirs_exist_ok=True)
        assert "pass-00000/table has changed" in train("--num_passes=1", "--save_dir=copy", *words)


@pytest.mark.filterwarnings("error")
def test_loading_file_by_file_reads_the_state_once_for_each_save(tmp_path, monkeypatch):
    read_state = Mock(wraps=state_file.read_state)
    monkeypatch.setattr(pass_folders, "read_state", read_state)
    folder = tmp_path / "pass-00000"
    for save in range(3):
        pass_folders.write_folder(str(folder), dict.fromkeys("abc", np.float32([save])), {}, {})
        loaded = [py_paddle.loadParameterFile(folder / name).tolist() for name in "abc"]
        assert loaded == [[save]] * 3
        assert read_state.call_count == save + 1
    parameter_file.write(folder / "b", np.float32([7]))
    with pytest.warns(UserWarning, match="b has changed"):
        py_paddle.loadParameterFile(folder / "b")


def test_whatever_a_save_accepts_is_read_back_the_same(tmp_path):
    draw, accepted = random.Random(0), 0
    parts = ["w", "w", "b", "/", ".", "._", ".protobuf", "é", " ", "done", "x" * 130]
    for number in range(150):
        names = {"".join(draw.choices(parts, k=draw.randint(1, 3))) for _ in range(2)}
        values = {name: np.full(12, index, np.float32) for index, name in enumerate(sorted(names))}
        expected = {name: array.tolist() for name, array in values.items()}
        try:
            write_tar(stream := io.BytesIO(), [(config_of(k), v) for k, v in values.items()])
        except ValueError:
            pass
        else:
            found = read_tar(io.BytesIO(stream.getvalue()))
            assert {name: array.tolist() for name, (_, array) in found.items()} == expected
            accepted += 1
        try:
            pass_folders.check_names([*values], [])
        except ValueError:
            continue
        if number % 3 == 0:
            pass_folders.write_folder(folder := str(tmp_path / str(number)), values, {}, {})
            found = {k: parameter_file.read(parameter_file.path_in(folder, k)) for k in values}
            assert {name: array.tolist() for name, array in found.items()} == expected
            assert not pass_folders.changes_in(folder)
    assert 50 < accepted < 150


@pytest.mark.parametrize("kind", [tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE, tarfile.XGLTYPE])
def test_a_huge_header_is_refused_before_it_is_read(kind):
    header = tarfile.TarInfo("long")
    header.size, header.type = 1 << 29, kind
    bomb = gzip.compress(header.tobuf(tarfile.GNU_FORMAT)) + gzip.compress(bytes(1 << 20)) * 512
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"declares {1 << 29} bytes"):
            read_tar(io.BytesIO(bomb))
        assert tracemalloc.get_traced_memory()[1] < 1 << 22
    finally:
        tracemalloc.stop()


def test_endless_padding_and_members_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="long after its end"):
        read_tar(io.BytesIO(gzip.compress(small_tar()) + gzip.compress(bytes(1 << 20)) * 9999))
    three = small_tar("abc")
    monkeypatch.setattr("paddle_compat.training.saving.parameter_tar._MOST_MEMBERS", 4)
    with pytest.raises(ValueError, match="more than 4 members"):
        read_tar(io.BytesIO(three))
    with pytest.raises(ValueError, match="at most 2 parameters"):
        small_tar("abc")


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_many_long_names_are_refused_together(form):
    bomb = gzip.compress(tarfile.TarInfo("x" * 60_000).tobuf(form)) * 99_000
    with pytest.raises(ValueError, match="bytes of names and configs"):
        read_tar(io.BytesIO(bomb))


def test_a_save_and_a_load_agree_on_the_limit_of_names_and_configs(monkeypatch):
    data, size = small_tar("abc"), 3 * (len("aa.protobuf") + config_of("a").ByteSize())
    limit = "paddle_compat.training.saving.parameter_tar._MOST_DESCRIBED"
    monkeypatch.setattr(limit, size)
    assert len(read_tar(io.BytesIO(small_tar("abc")))) == 3
    monkeypatch.setattr(limit, size - 1)
    for call in (lambda: small_tar("abc"), lambda: read_tar(io.BytesIO(data))):
        with pytest.raises(ValueError, match="bytes of names and configs"):
            call()


def test_an_endless_batch_is_refused():
    with pytest.raises(ValueError, match="must end within"):
        trainer_for(classifier()).train(lambda: [itertools.repeat(SAMPLES[0])])


def repacked(*folders):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as new:
        for folder in folders:
            with tarfile.open(fileobj=io.BytesIO(small_tar())) as old:
                for member in old:
                    content, member.name = old.extractfile(member), f"{folder}/{member.name}"
                    new.addfile(member, content)
    return io.BytesIO(stream.getvalue())


def test_a_tar_repacked_with_a_folder_loads():
    assert listed(read_tar(repacked("weights"))) == listed(read_tar(io.BytesIO(small_tar())))
    with pytest.raises(ValueError, match=r"several models: 'b/w\.protobuf'"):
        read_tar(repacked("a", "b"))


@pytest.mark.parametrize(
    "wrap", [lambda reader: reader, lambda reader: paddle.reader.firstn(reader, 9)]
)
def test_a_reader_that_cannot_start_again_is_refused(wrap):
    once = batches()
    with pytest.raises(ValueError, match=r"no samples in pass 1.*afresh"):
        trainer_for(classifier()).train(wrap(lambda: once), num_passes=3)


@pytest.mark.parametrize(
    "reader", [lambda: batches, paddle.batch(lambda: batches, 4), lambda: None]
)
def test_a_reader_that_returns_no_items_is_told_what_a_reader_is(reader):
    trainer = trainer_for(classifier())
    for use in (trainer.train, trainer.test):
        with pytest.raises(TypeError, match="a reader is a function that returns the items"):
            use(reader)


def test_a_trainer_warns_of_a_pass_without_batches(train, capsys):
    trainer = api.Trainer.create(training.classifier())
    trainer.startTrainPass()
    trainer.finishTrainPass()
    assert "pass 0 has had no batch" in capsys.readouterr().err


def test_v2_takes_a_feeder_for_a_reader(device):
    model = classifier()
    start, results = copy.deepcopy(model.parameters), []
    feeder = Feeder(SAMPLES, [dense_vector(4), integer_value(2)], 16)
    for reader in (batches, feeder, lambda: feeder):
        model.parameters, costs = copy.deepcopy(start), []
        trainer = trainer_for(model)
        trainer.train(reader, 2, lambda event, seen=costs: seen.append(getattr(event, "cost", 0)))
        results.append([*costs, trainer.test(reader).cost])
    assert results[0] == results[1] == results[2]


def test_a_nan_cost_ends_v2_training_also_if_no_handler_reads_it(device):
    with pytest.raises(FloatingPointError, match="batch 2 of pass 0"):
        trainer_for(classifier()).train(lambda: [SAMPLES[:2], [([np.nan] * 4, 0)], SAMPLES[:2]])


def test_a_network_that_is_built_again_is_told_of_reset_parser(caplog):
    def build():
        return paddle.layer.fc(paddle.layer.data("x", paddle.data_type.dense_vector(4)), 2)

    parameters = paddle.parameters.create(build())
    with pytest.raises(ValueError, match=r"___fc_layer_1__.*reset_parser") as caught:
        paddle.infer(build(), parameters, [([0] * 4,)])
    assert "init_from_tar" not in str(caught.value)
    cost = paddle.layer.sum_cost(build())
    paddle.trainer.SGD(cost, parameters, paddle.optimizer.Adam())
    assert "reset_parser" in caplog.text


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_deep_copy_of_parameters_is_a_copy(device, duplicate):
    machine = training.machine_of(training.classifier())
    before, copies = training.values_of(machine), duplicate(machine.getParameters())
    machine.randParameters()
    del machine
    found = {p.getName(): p.getBuf(api.PARAMETER_VALUE).copyToNumpyArray() for p in copies}
    training.assert_same(found, before)


@pytest.mark.parametrize("save_dir", ["train.txt/model", "/proc/model", "/proc"])
def test_a_save_dir_that_cannot_be_written_is_refused_before_the_first_batch(train, save_dir):
    os.remove("digits_provider.py")
    with pytest.raises(OSError, match=f"cannot save in {save_dir}"):
        train(f"--save_dir={save_dir}")
    api.initPaddle(f"--save_dir={save_dir}")
    with pytest.raises(OSError, match=f"cannot save in {save_dir}"):
        api.Trainer.create(training.classifier()).startTrainPass()


@pytest.mark.subprocess
def test_the_command_trains_without_standard_error(train):
    train("--num_passes=1", "--save_dir=whole")
    command = [*COMMAND, "--num_passes=1", "--save_dir=out", "--log_period=2"]
    assert subprocess.run(command, preexec_fn=lambda: os.close(2)).returncode == 0
    training.assert_same(saved_values("out/pass-00000"), saved_values("whole/pass-00000"))


@pytest.mark.subprocess
def test_ctrl_c_saves_although_it_also_ended_tee(train):
    provider = Path("digits_provider.py")
    line = "if i == 15: __import__('os').kill(__import__('os').getpid(), 2)"
    provider.write_text(provider.read_text().replace("noise =", f"{line}\n        noise ="))
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as log:
        done = subprocess.run([*COMMAND, "--save_dir=out"], stdout=log, stderr=log)
    assert done.returncode == 128 + signal.SIGINT
    assert pass_folders.is_complete("out/pass-00000-001")


@pytest.mark.parametrize("gone", ["stream", "descriptor"])
def test_a_trainer_works_after_the_program_closed_standard_error(train, monkeypatch, gone):
    def write(text):
        raise OSError(errno.EBADF, "Bad file descriptor")

    (closed := io.StringIO()).close()
    monkeypatch.setattr(sys, "stderr", closed if gone == "stream" else SimpleNamespace(write=write))
    trainer = api.Trainer.create(training.classifier())
    trainer.startTrainPass()
    trainer.trainOneDataBatch(2, training.batch_of([1, 2]))
    trainer.finishTrainPass()
    assert pass_folders.is_complete("output/model/pass-00000")


def test_log_records_escape_the_names_of_layers_and_files(train, caplog):
    config = Path("config.py")
    config.write_text(config.read_text().replace('"id"', '"\\x1b[2J"').replace("inputs(", "("))
    os.mkdir("\x1b[31m")
    flags = ["--init_model_path=\x1b[31m", "--load_missing_parameter_strategy=zero"]
    with caplog.at_level("INFO", "paddle"):
        train("--num_passes=1", *flags)
    text = "\n".join(caplog.messages)
    assert "\x1b" not in text
    assert "order is [\\x1b[2J" in text and "\\x1b[31m/table is missing" in text


def test_the_log_escapes_names_and_quotes_the_flag_that_goes_on(train, monkeypatch):
    monkeypatch.setattr("paddle_compat.training.stopping.Stopper.should_stop", True)
    assert "--init_model_path='./my $run/pass-00000-001'" in train("--save_dir=my $run", status=143)
    log = train("--save_dir=red\x1b[31m", status=143)
    assert "\x1b" not in log
    assert "red\\x1b[31m" in log
