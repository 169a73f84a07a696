import pytest

from paddle_compat.swig_paddle import isGpuVersion
from support.legacy import output, python, run, write

pytestmark = pytest.mark.subprocess

FILES = {
    "main.py": """
        import paddle.v2 as paddle
        from py_paddle import swig_paddle as api
        paddle.init(use_gpu=True, gpu_id=3, trainer_count=4)
        api.initPaddle("--use_gpu=1")
        x = paddle.layer.data("x", paddle.data_type.dense_vector(2))
        y = paddle.layer.slope_intercept(x, slope=2.0)
        print paddle.infer(y, paddle.parameters.create(y), [([1, 2],)]).tolist(),
        print api.isUsingGpu(), api.isGpuVersion(), api.Matrix.createZero(1, 1, True).isGpu()
    """,
    "main.sh": "python main.py",
}


@pytest.mark.parametrize(
    ("arguments", "variables"),
    [(["--cpu", "main.sh"], {}), (["main.py"], {"PADDLE_COMPAT_DEVICE": "cpu"})],
)
def test_a_gpu_script_runs_on_the_cpu_and_says_so_once(tmp_path, arguments, variables):
    write(tmp_path, FILES)
    result = run(tmp_path, *arguments, **variables)
    assert output(result) == "[[2.0, 4.0]] False False False\n"
    assert result.stderr.count("running on the CPU") == 1


def test_without_the_switch_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.delenv("PADDLE_COMPAT_DEVICE", raising=False)
    if isGpuVersion():
        pytest.skip("this machine has a GPU")
    write(tmp_path, FILES)
    result = run(tmp_path, "main.py")
    assert result.returncode == 1
    assert "PADDLE_COMPAT_DEVICE=cpu" in result.stderr
    assert "run --cpu" in result.stderr


def test_the_train_command_says_so_once_though_it_restarts(tmp_path):
    write(tmp_path, {"net.py": "raise ValueError(get_config_arg('use_gpu', bool))"})
    words = ["-m", "paddle_compat", "train", "--config=net.py", "--use_gpu=1"]
    result = python(tmp_path, *words, PADDLE_COMPAT_DEVICE="cpu")
    assert result.stderr.count("running on the CPU") == 1
    assert "error: False" in result.stderr
