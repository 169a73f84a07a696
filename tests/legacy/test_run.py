import os

import pytest

from support.legacy import output, python, run, write

pytestmark = pytest.mark.subprocess

CONFIG = """
    from paddle.trainer_config_helpers import *
    settings(batch_size=1)
    outputs(fc_layer(input=data_layer('x', 2), size=7 / 2))
"""


def test_a_script_gets_its_name_its_arguments_and_its_exit_status(tmp_path):
    source = """
        import sys
        print __name__, __file__, sys.argv, sys.modules['__main__'].sys is sys, raw_input()
        sys.exit(3)
    """
    write(tmp_path, {"in/main.py": source})
    result = run(tmp_path, "in/main.py", "--python3", "\xe9", stdin="typed\n")
    shown = "__main__ in/main.py ['in/main.py', '--python3', '\\xc3\\xa9'] True typed\n"
    assert (result.returncode, result.stdout) == (3, shown)
    assert [path.name for path in (tmp_path / "in").iterdir()] == ["main.py"]


def test_the_programs_modules_are_translated_and_installed_ones_are_not(tmp_path):
    files = {
        "app/main.py": """
            import sys
            sys.path += ['common', 'env/site-packages']
            import helper, tools.a, shared, installed, modern, queue, Queue
            print helper.x, tools.a.x, shared.x, installed.x, modern.x,
            print queue.x, Queue.Queue().qsize()
        """,
        "app/helper.py": "x = 7 / 2",
        "app/queue.py": "x = 'own'",
        "app/modern.py": "x: float = 7 / 2",
        "app/tools/__init__.py": "",
        "app/tools/a.py": "import helper\nfrom absolute import y\nx = helper.x, y",
        "app/tools/absolute.py": """
            from __future__ import absolute_import
            from helper import x as y
        """,
        "app/tools/helper.py": "x = 'sibling'",
        "common/shared.py": "x = 7 / 2",
        "env/site-packages/installed.py": "x = 7 / 2",
    }
    write(tmp_path, files)
    assert output(run(tmp_path, "app/main.py")) == "3 ('sibling', 3) 3 3.5 3.5 own 0\n"


def test_a_changed_file_is_translated_again(tmp_path):
    for number in (1, 1, 2):
        write(tmp_path, {"main.py": f"print {number}"})
        assert output(run(tmp_path, "main.py")) == f"{number}\n"


def test_it_needs_no_cache_folder(tmp_path):
    write(tmp_path, {"main.py": "import os\nos.system('python -c \"print 7 / 2\"')", "file": ""})
    assert output(run(tmp_path, "main.py", XDG_CACHE_HOME=str(tmp_path / "file"))) == "3\n"


def test_python3_turns_translation_off(tmp_path):
    assert output(run(tmp_path, "--python3", "-c", "print(7 / 2, 1)")) == "3.5 1\n"


def test_a_traceback_shows_the_users_lines_and_no_machinery(tmp_path):
    helper = "# \u4e2d\r\ns = '''a\r\nb'''\r\ndef f((a, b)):\r\n\tprint a / b, '\u6587'\r\n"
    write(
        tmp_path, {"main.py": "import helper\nhelper.f((1, 0))", "helper.py": helper.encode("gbk")}
    )
    result = run(tmp_path, "main.py")
    assert result.returncode == 1
    assert result.stderr.splitlines()[1:-1] == [
        '  File "main.py", line 2, in <module>',
        "    helper.f((1, 0))",
        f'  File "{tmp_path / "helper.py"}", line 5, in f',
        "    print a / b, '\u6587'",
    ]


def test_literals_of_a_gbk_file_are_its_bytes(tmp_path):
    source = "# coding: gbk\nprint open('words').read().split() == ['\u4e2d', '\u8846'], u'\u4e2d'"
    write(tmp_path, {"main.py": source.encode("gbk"), "words": "\u4e2d \u8846".encode("gbk")})
    assert "\u8846".encode("gbk").endswith(b"\\")
    assert output(run(tmp_path, "main.py")) == "True \u4e2d\n"


def test_bytes_from_a_library_never_silently_differ_from_a_string(tmp_path):
    files = {"main.py": "import new\nprint new.x in {'a': 1}", "new.py": "x: bytes = b'a'"}
    write(tmp_path, files)
    result = run(tmp_path, "main.py")
    assert (result.returncode, result.stdout) == (1, "")
    assert "str() first" in result.stderr


def test_pandas_reads_byte_strings(tmp_path):
    pytest.importorskip("pandas")
    source = """
        import pandas
        table = pandas.read_csv('words.csv')
        print {'\xe9': 'found'}[table['\u4e2d'][0]], table.n.values / 2
        table.to_csv('copy.csv', index=False)
    """
    write(tmp_path, {"main.py": source, "words.csv": "\u4e2d,n\n\xe9,7\n"})
    assert output(run(tmp_path, "main.py")) == "found [3]\n"
    assert (tmp_path / "copy.csv").read_bytes() == (tmp_path / "words.csv").read_bytes()


def test_matplotlib_draws_byte_strings_and_knows_its_old_names(tmp_path):
    pytest.importorskip("matplotlib")
    source = """
        import matplotlib.pyplot as plt
        plt.hold(True)
        print plt.hist([1, 2], 2, normed=1)[0].tolist(), plt.title('\xe9').get_text() == u'\xe9'
    """
    write(tmp_path, {"main.py": source})
    assert output(run(tmp_path, "main.py", MPLBACKEND="Agg")) == "[1.0, 1.0] True\n"


def test_a_model_config_travels_through_strings_and_files(tmp_path):
    source = """
        from paddle.proto.ModelConfig_pb2 import ModelConfig
        from paddle.trainer.config_parser import parse_config
        from py_paddle import swig_paddle
        stored = parse_config('config.py', '').model_config.SerializeToString()
        with open('model.bin', 'w') as out:
            out.write(stored)
        model = ModelConfig()
        model.ParseFromString(open('model.bin').read())
        machine = swig_paddle.GradientMachine.createByConfigProtoStr(stored)
        print type(stored) is str, model.layers[1].size, machine.getParameterSize()
    """
    write(tmp_path, {"main.py": source, "config.py": CONFIG})
    assert output(run(tmp_path, "main.py")) == "True 3 2\n"


def test_unittest_keeps_its_old_names_and_its_exit_status(tmp_path):
    source = """
        import unittest
        class Case(unittest.TestCase):
            def test_passes(self):
                self.assertEquals([0, 1], range(2))
                self.assertItemsEqual('ab', 'ba')
            def test_fails(self):
                self.assert_(1 / 2)
        unittest.main()
    """
    write(tmp_path, {"main.py": source})
    result = run(tmp_path, "main.py")
    assert result.returncode == 1
    assert "Ran 2 tests" in result.stderr
    assert "FAILED (failures=1)" in result.stderr


def test_a_shell_script_finds_the_legacy_commands(tmp_path):
    script = """\
        #!/bin/sh -e
        paddle version | cut -d, -f1
        paddle usage -l log -e 0
        python -u half.py "$1"
        python2 - <<END
        print 7 / 2
        END
        paddle dump_config config.py 2>/dev/null | grep -m1 'size: 3'
        paddle pserver
        echo unreachable
    """
    half = "import sys\nprint sys.argv[1], 7 / 2"
    write(tmp_path, {"train.sh": script, "half.py": half, "config.py": CONFIG})
    result = run(tmp_path, "train.sh", "a b")
    assert result.stdout.splitlines() == ["PaddlePaddle 0.11.0", "a b 3", "3", "  size: 3"]
    assert result.returncode == 1
    assert "'paddle pserver' is not supported" in result.stderr


def test_a_script_finds_the_best_pass_of_a_log_as_with_the_grep_of_its_day(tmp_path):
    script = r"""
        grep -Pzo 'Test.*\n.*pass-.*' log | sed -r 'N;s/.*=(.*)\n.*-/\1 /' | sort | head -n 1
        grep -Pzo 'cost=\d' log
        grep -q absent log || echo $?
    """
    log = "".join(f"Test cost={cost}\nto pass-{n}\n" for n, cost in enumerate((5, 2, 3)))
    write(tmp_path, {"best.sh": script, "log": log})
    assert output(run(tmp_path, "best.sh")) == "2 1\ncost=5\0cost=2\0cost=3\0" + "1\n"


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("python -u half.py a", "3"),
        ("/opt/none/python2.7 half.py a", "3"),
        ("python3 half.py a", "3.5"),
        ("sh -e half.sh a", "3"),
        ("env A=1 python half.py a", "3"),
        ("A=1 B=x=y printenv B", "x=y"),
        ("paddle version", "PaddlePaddle 0.11.0, as reproduced by paddle-compat"),
    ],
)
def test_it_goes_in_front_of_any_command(tmp_path, words, shown):
    half = "import sys\nassert sys.argv[1:] == ['a']\nprint(7 / 2)"
    write(tmp_path, {"half.py": half, "half.sh": 'python half.py "$1"', "paddle/data": ""})
    assert output(run(tmp_path, *words.split())) == shown + "\n"


@pytest.mark.parametrize(
    ("shell", "end"),
    [("", "\r\n"), ("bash", "\r\n"), ("env A=1 bash --norc -eo pipefail", "\r\n"), ("", "\r")],
)
def test_a_shell_script_from_windows_runs_like_a_clean_one(tmp_path, shell, end):
    lines = [
        "\ufeff#!/bin/bash -e",
        "out=out",
        "mkdir \\",
        '  "$out$1"',
        "echo $0 ${BASH_SOURCE[0]}",
    ]
    write(tmp_path, {"a.sh": end.join([*lines, ""]).encode()})
    assert output(run(tmp_path, *shell.split(), "a.sh", "1")) == "a.sh a.sh\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.sh", "out1"]


def test_a_python_script_from_windows_can_be_started_by_its_name(tmp_path):
    write(tmp_path, {"a.py": b"#!/usr/bin/env python\r\nprint 7 / 2\r\n", "a.sh": "./a.py"})
    (tmp_path / "a.py").chmod(0o755)
    assert output(run(tmp_path, "source", "a.sh")) == "3\n"


def test_a_script_that_calls_one_from_windows_is_refused_before_it_starts(tmp_path):
    calls = 'touch started\nsource "$(dirname $0)/b.sh"'
    write(
        tmp_path, {"in/a.sh": calls, "in/b.sh": "true && $here/c.sh", "in/c.sh": b"mkdir out\r\n"}
    )
    result = run(tmp_path, "in/a.sh")
    assert result.returncode == 1
    assert f"dos2unix {tmp_path / 'in/c.sh'}" in result.stderr
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("command", ["paddle train --config=a.py", "env python a.py"])
def test_a_flag_that_ends_in_a_carriage_return_is_refused(tmp_path, command):
    result = run(tmp_path, *command.split(), "--save_dir=out\r")
    assert (result.returncode, "Windows line ends" in result.stderr) == (1, True)


def test_no_way_of_loading_a_file_skips_the_translation(tmp_path):
    source = """
        import imp, pkgutil, runpy, sys, zipfile, modern
        with zipfile.ZipFile('packed.zip', 'w') as archive:
            archive.write('lib/old.py', 'zipped.py')
        sys.path[:0] = ['lib', 'packed.zip']
        import zipped
        print runpy.run_path('lib/old.py')['x'], runpy.run_path('folder')['x'], zipped.x,
        print runpy.run_module('old')['x'], imp.load_module('a', *imp.find_module('old')).x,
        print imp.load_package('b', 'folder').x, modern.load('lib/old.py'),
        print modern.load('lib/site-packages/installed.py'),
        print modern.runpy.run_path('lib/old.py')['x']
    """
    modern = """
        import importlib.util, runpy
        def load(path: str):
            spec = importlib.util.spec_from_file_location("loaded", path)
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module.x
    """
    places = ("lib/old", "folder/__main__", "folder/__init__", "lib/site-packages/installed")
    files = {f"{place}.py": "x = (lambda: 7 / 2)()" for place in places}
    write(tmp_path, {"main.py": source, "modern.py": modern, "show.py": "print 7 / 2", **files})
    assert output(run(tmp_path, "main.py")) == "3 3 3 3 3 3 3 3.5 3\n"
    assert output(run(tmp_path, "-m", "cProfile", "-o", "profile", "show.py")) == "3\n"


def test_an_empty_entry_in_pythonpath_is_a_folder_of_the_program(tmp_path):
    write(tmp_path, {"tools/main.py": "import helper\nprint helper.x", "helper.py": "x = 7 / 2"})
    path = os.pathsep + os.environ.get("PYTHONPATH", "none")
    assert output(run(tmp_path, "tools/main.py", PYTHONPATH=path)) == "3\n"


def test_workers_keep_python_2_meaning(tmp_path):
    source = """
        import multiprocessing, subprocess, sys
        import helper
        from paddle_compat import Feeder, integer_value
        def half(n):
            return [sum(range(1) + map(lambda k: k / 2, [n])) + helper.half(n)]
        with Feeder(xrange(7, 9), [integer_value(9)], 2, map=half, workers=1) as feeder:
            print feeder.next_batch()[0].getSlotIds(0).getData()
        print multiprocessing.Pool(1).map(half, [7])
        print subprocess.check_output([sys.executable, '-c', 'print 7 / 2']),
    """
    write(tmp_path, {"main.py": source, "helper.py": "half = lambda n: n / 2"})
    assert output(run(tmp_path, "main.py")) == "[6, 8]\n[[6]]\n3\n"


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_the_workers_of_a_python_3_script_translate_its_old_modules(tmp_path, method):
    source = f"""
        import multiprocessing, helper
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                print(*pool.map(helper.half, [7]))
    """
    write(tmp_path, {"main.py": source, "helper.py": "def half(n): return n / 2"})
    assert output(run(tmp_path, "main.py")) == "3\n"


def test_star_imports_hand_on_the_old_modules(tmp_path):
    source = """
        from paddle.trainer.PyDataProvider2 import *
        print cPickle.loads('I7\\n.'), list(itertools.izip('a', 'b'))
    """
    write(tmp_path, {"main.py": source})
    assert output(run(tmp_path, "main.py")) == "7 [('a', 'b')]\n"


def test_a_python_3_programs_config_is_translated_only_if_it_does_not_compile(tmp_path):
    main = """
        from paddle.trainer.config_parser import parse_config
        for name in ("compiles.py", "old.py"):
            print(parse_config(name, "").model_config.layers[-1].size)
    """
    old_names = "len(range(2) + list({1: 1}.iterkeys())) + sizes.x + int(7 / 2 * 2)"
    files = {
        "main.py": main,
        "sizes.py": "x = 100L",
        "compiles.py": "\n    import cPickle, sizes" + CONFIG.replace("7 / 2", old_names),
        "old.py": CONFIG + "    print 'parsed'\n",
    }
    write(tmp_path, files)
    assert output(python(tmp_path, "main.py")) == "110\nparsed\n3\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["none.py"], "there is no script 'none.py'"), (["--fast", "a.py"], "unknown option --fast")],
)
def test_a_bad_command_line_gets_one_message(tmp_path, arguments, message):
    result = run(tmp_path, *arguments)
    assert (result.returncode, result.stderr) == (1, f"paddle-compat run: error: {message}\n")
