"""Models that train from a `Feeder`, and tables that feed one. Each needs a large package."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from paddle_compat import Budget, Feeder, SampleError, array, from_columns
from support.feeding import listed

pytestmark = pytest.mark.heavy

INPUTS = np.random.default_rng(0).normal(size=(512, 4)).astype("f4")
LABELS = (INPUTS[:, 0] > INPUTS[:, 1]).astype("i8")
ROWS = {
    "n": list(range(30)),
    "ids": [[n] * (n % 5) for n in range(30)],
    "text": [f"row {n}" for n in range(30)],
}
TYPES = {"n": array((), "int64"), "ids": array((None,), "int32", mask="mask"), "text": object}


def feeder_for(output):
    source = from_columns((INPUTS, LABELS))
    return Feeder(source, batch_size=32, shuffle=True, seed=0, output=output)


def accuracy(scores):
    return (np.asarray(scores).argmax(1) == LABELS).mean()


def fit_in_lightning(feeders, epochs, folder, resume=None, **saving):
    """The model, and the inputs of each of its steps."""
    lightning, torch = pytest.importorskip("lightning"), pytest.importorskip("torch")
    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(4, 2)

        def loss(self, batch):
            return torch.nn.functional.cross_entropy(self.linear(batch[0]), batch[1])

        def training_step(self, batch, index):
            seen.append(batch[0].tolist())
            return self.loss(batch)

        def validation_step(self, batch, index):
            self.log("loss", self.loss(batch))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1.0)

    model = Model()
    saver = lightning.pytorch.callbacks.ModelCheckpoint(folder, "{step}", save_top_k=-1, **saving)
    options = {"logger": False, "enable_progress_bar": False, "accelerator": "cpu"}
    trainer = lightning.Trainer(max_epochs=epochs, callbacks=[saver], **options)
    trainer.fit(model, *feeders, ckpt_path=resume)
    return model, seen


@pytest.mark.parametrize("is_stream", [False, True])
def test_lightning_fits(tmp_path, is_stream):
    blocks = from_columns(lambda: [(INPUTS, LABELS)])
    stream = Feeder(blocks, batch_size=32, shuffle=99, seed=0, output="torch")
    feeders = [stream if is_stream else feeder_for("torch"), feeder_for("torch")]
    model, seen = fit_in_lightning(feeders, 3, tmp_path)
    weight, bias = (each.detach().numpy() for each in model.linear.parameters())
    assert len(seen) == 48
    assert accuracy(INPUTS @ weight.T + bias) > 0.95


@pytest.mark.parametrize(("step", "every"), [(16, None), (20, 4), (16, 4)])
def test_lightning_resumes_with_the_batches_that_were_to_come(tmp_path, step, every):
    _, whole = fit_in_lightning([feeder_for("torch")], 3, tmp_path, every_n_train_steps=every)
    _, rest = fit_in_lightning([feeder_for("torch")], 3, tmp_path, tmp_path / f"step={step}.ckpt")
    assert rest == whole[step:]


def test_keras_fits(monkeypatch, tmp_path):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    keras = pytest.importorskip("keras")
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, "softmax")])
    model.compile(keras.optimizers.SGD(1.0), "sparse_categorical_crossentropy")
    feeder = feeder_for("numpy")
    model.fit(feeder.repeat(), steps_per_epoch=len(feeder), epochs=4, shuffle=False, verbose=0)
    assert accuracy(model(INPUTS)) > 0.95


def test_a_jitted_jax_step_trains():
    jax = pytest.importorskip("jax")

    @jax.jit
    def step(weights, batch):
        def loss(weights):
            return -jax.nn.log_softmax(batch[0] @ weights)[np.arange(32), batch[1]].mean()

        return weights - jax.grad(loss)(weights)

    weights, feeder = np.zeros((4, 2), "f4"), feeder_for("jax")
    for _ in range(4):
        for batch in feeder:
            assert isinstance(batch[0], jax.Array)
            weights = step(weights, batch)
    assert accuracy(INPUTS @ weights) > 0.95


@pytest.mark.parametrize("map_batch", [None, lambda batch, rng: batch])
def test_jax_gets_32_bits_or_an_error(map_batch):
    jax = pytest.importorskip("jax")
    types = [array((), "int64"), array((None,), "float64", offsets="o"), array((), "bfloat16")]

    def batch_of(number):
        options = {"output": "jax", "map_batch": map_batch}
        return next(iter(Feeder([(number, [0.5], 1.5)], types, 1, **options)))

    assert [str(each.dtype) for each in batch_of(5)] == ["int32", "float32", "int32", "bfloat16"]
    with pytest.raises(SampleError, match=r"1099511627781.*jax_enable_x64"):
        batch_of(2**40 + 5)
    with jax.enable_x64(True):
        assert listed(batch_of(2**40 + 5)) == ([2**40 + 5], [0.5], [0, 1], [1.5])


def test_bfloat16_in_numpy():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    values = np.random.default_rng(0).normal(size=(1, 5000)).astype("f4")
    [(rounded,)] = Feeder([tuple(values)], [array(5000, bfloat16)], 1, output="numpy")
    [kept] = Feeder(rounded, batch_size=1, output="numpy")
    assert kept.dtype == bfloat16
    assert kept.tobytes() == values.astype(bfloat16).tobytes()


def assert_gives_the_rows(source, batch_size=8, **options):
    seen = []
    with Feeder(source, TYPES, batch_size, output="numpy", **options) as feeder:
        for batch in feeder:
            seen += batch["n"].tolist()
            for n, ids, mask, text in zip(*batch.values(), strict=True):
                assert (ids[mask].tolist(), text) == (ROWS["ids"][n], ROWS["text"][n])
    assert sorted(seen) == ROWS["n"]


@pytest.mark.subprocess
def test_a_hugging_face_table():
    table = pytest.importorskip("datasets").Dataset.from_dict(ROWS)
    assert_gives_the_rows(table, shuffle=True)
    assert_gives_the_rows(table.with_format("numpy"), Budget(16), shuffle=True, workers=1)
    assert_gives_the_rows(from_columns(table.shuffle(0)), shuffle=True)
    narrowed = from_columns(table.with_format("numpy", columns=["n"]))
    assert listed(list(Feeder(narrowed, batch_size=30, output="numpy"))) == [{"n": ROWS["n"]}]
    with pytest.raises(TypeError, match="transform"):
        from_columns(table.with_transform(dict))


def test_a_parquet_file_an_arrow_table_and_a_data_frame(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.table({**ROWS, "unused": [None] * 30})
    parquet.write_table(table, tmp_path / "rows.parquet", row_group_size=11)
    file = parquet.ParquetFile(tmp_path / "rows.parquet")
    for options in ({}, {"shuffle": 9}):
        assert_gives_the_rows(from_columns(file.iter_batches), **options)
        assert_gives_the_rows(from_columns(lambda: table.to_batches(7)), **options)
    frame = pytest.importorskip("pandas").DataFrame(ROWS)[::-1]
    for source in (table, file.read(), frame, table.to_pandas()):
        assert_gives_the_rows(from_columns(source), shuffle=True)
        assert_gives_the_rows(source)


def test_a_row_of_a_data_frame_is_matched_by_name():
    row = pytest.importorskip("pandas").Series({"a": 1, "b": 2})
    [batch] = Feeder([row], dict.fromkeys("ba", array((), "int8")), 1, output="numpy")
    assert (batch["a"], batch["b"]) == (1, 2)


def test_a_data_frame_as_one_column_rounds_no_integer():
    frame = pytest.importorskip("pandas").DataFrame({"a": [2**60 + 1], "b": [1.0]})
    [(rows,)] = Feeder(from_columns((frame,)), [array(2, "int64")], 1, output="numpy")
    assert rows.tolist() == [[2**60 + 1, 1]]


def test_a_data_frame_as_one_column_is_a_matrix():
    frame = pytest.importorskip("pandas").DataFrame({"size": [0.5, 2], "is_new": [True, False]})
    [(features,)] = Feeder(from_columns((frame,)), batch_size=2, output="numpy")
    np.testing.assert_array_equal(features, [[0.5, 1], [2, 0]], strict=True)


def test_arrow_lists_are_arrays_and_a_missing_value_is_an_error():
    arrow, pandas = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    squares = np.arange(12, dtype="u1").reshape(3, 2, 2)
    pairs = arrow.list_(arrow.uint8(), 2)
    table = arrow.table(
        {
            "fixed": arrow.array(squares.tolist(), arrow.list_(pairs, 2)),
            "listed": arrow.array(squares.tolist(), arrow.list_(arrow.list_(arrow.uint8()))),
            "tensor": arrow.FixedShapeTensorArray.from_numpy_ndarray(squares),
        }
    )
    [batch] = Feeder(from_columns(table.slice(1)), batch_size=3, output="numpy")
    for values in batch.values():
        np.testing.assert_array_equal(values, squares[1:], strict=True)
    for column in (arrow.array([1, None]), pandas.Series([1, None], dtype="Int64")):
        with pytest.raises(SampleError, match=r"sample 1, slot 0 'x'.*got None"):
            list(Feeder(from_columns({"x": column}), {"x": array((), "float32")}, 2))


@pytest.mark.subprocess
def test_mypy_knows_the_types_of_batches_and_slots(tmp_path, pytestconfig):
    pytest.importorskip("mypy")
    program = """
        from paddle_compat import Feeder, array

        for args in Feeder([(1,)], [array((), "int8")], 1):
            reveal_type(args[0])
        for x, y in Feeder([(1, 2)], batch_size=1, output="torch"):
            x.anything()
    """
    (tmp_path / "user.py").write_text(textwrap.dedent(program))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "user.py"]
    environment = {**os.environ, "MYPYPATH": str(pytestconfig.rootpath)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert all(f"_native.{name}" in done.stdout for name in ("Matrix", "IVector", "Array"))
