import importlib

import pytest

import py_paddle
from paddle_compat.errors import UnsupportError
from paddle_compat.legacy.names import NOT_BUILT, VIEWS
from support.legacy import output, python, run, write

REAL_PADDLE = {"site/paddle/__init__.py": "__version__ = '3.0'", "site/paddle/nn.py": ""}
VERSION = "import paddle; print(paddle.__version__)"


def test_every_listed_module_imports():
    for name in VIEWS:
        assert importlib.import_module(name).__name__ == name


def test_a_module_that_is_not_built_imports_and_its_names_raise():
    for name in NOT_BUILT:
        with pytest.raises(UnsupportError, match=f"{name}.train"):
            importlib.import_module(name).train  # noqa: B018


def test_a_proto_module_exports_the_messages_of_its_file():
    names = {}
    exec("from paddle.proto.ModelConfig_pb2 import *", names)
    assert names["LayerConfig"](name="a").name == "a"
    assert names["ModelConfig"] is importlib.import_module("paddle.proto").ModelConfig
    assert "TrainerConfig" not in names


def test_an_unknown_module_is_not_found():
    with pytest.raises(ModuleNotFoundError, match=r"paddle\.fluid"):
        importlib.import_module("paddle.fluid")


def test_a_mirrored_module_is_the_projects_own():
    mirrored = importlib.import_module("paddle.v2.dataset.common")
    assert mirrored is importlib.import_module("paddle_compat.legacy.v2.dataset.common")
    assert py_paddle.swig_paddle is importlib.import_module("paddle_compat.swig_paddle")


def test_load_parameter_file_takes_a_path_or_a_file(tmp_path):
    path = tmp_path / "w"
    path.write_bytes(bytes([0] * 4 + [4, 0, 0, 0, 1] + [0] * 7 + [0, 0, 192, 63]))
    with path.open("rb") as file:
        assert py_paddle.loadParameterFile(file).tolist() == [1.5]
    assert py_paddle.loadParameterFile(str(path)).tolist() == [1.5]


@pytest.mark.subprocess
class TestInAFreshProcess:
    def test_starting_python_loads_nothing_heavy(self, tmp_path):
        source = "import sys; print([n for n in sys.modules if 'paddle' in n or n == 'numpy'])"
        loaded = output(python(tmp_path, "-c", source))
        assert "'_paddle_compat_hook'" in loaded
        assert "'paddle_compat'" not in loaded
        assert "numpy" not in loaded

    def test_paddle_needs_no_py_paddle_and_a_mere_folder_does_not_hide_it(self, tmp_path):
        (tmp_path / "paddle").mkdir()
        assert output(python(tmp_path, "-c", f"{VERSION}; import py_paddle")) == "0.11.0\n"

    def test_a_real_paddle_is_shadowed_only_on_request(self, tmp_path):
        write(tmp_path, REAL_PADDLE)
        real = f"import paddle_compat, paddle.nn; {VERSION}"
        assert output(python(tmp_path, "-c", real, PYTHONPATH="site")) == "3.0\n"
        shadowed = python(tmp_path, "-c", f"import py_paddle; {VERSION}", PYTHONPATH="site")
        assert output(shadowed) == "0.11.0\n"
        assert output(run(tmp_path, "-c", VERSION, PYTHONPATH="site")) == "0.11.0\n"

    def test_a_real_paddle_that_is_already_imported_is_an_error(self, tmp_path):
        write(tmp_path, REAL_PADDLE)
        result = python(tmp_path, "-c", "import paddle, py_paddle", PYTHONPATH="site")
        assert "ImportError: another `paddle` is already imported" in result.stderr

    def test_workers_inherit_the_shadowing_and_other_children_do_not(self, tmp_path):
        source = f"""
            import multiprocessing, subprocess, sys
            if __name__ == "__main__":
                import py_paddle
                context = multiprocessing.get_context("spawn")
                worker = context.Process(target=exec, args=({VERSION!r},))
                worker.start()
                worker.join()
                subprocess.run([sys.executable, "-c", {VERSION!r}])
        """
        write(tmp_path, {**REAL_PADDLE, "main.py": source})
        assert output(python(tmp_path, "main.py", PYTHONPATH="site")).split() == ["0.11.0", "3.0"]
