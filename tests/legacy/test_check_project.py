"""`paddle-compat check` on folders and programs. A line that must be listed ends in `# !WORDS`."""

import re
import textwrap

import pytest

from paddle_compat import flags
from paddle_compat.legacy.audit.project import Audit
from support.legacy import python, write

PROJECT = {
    "train.py": """
        '''Run it with --use_gpu=1, or call paddle.v2.fluid.'''
        import cPickle, Queue, os.path, numpy, helper, net.model, distutils.util
        import paddle.v2 as paddle
        import paddle.v2.fluid as fluid  # !Fluid is another framework
        import no_such_package.part  # !package no_such_package is not installed
        from paddle.v2 import layer, nothing  # !paddle.v2.nothing is not supported
        from py_paddle import swig_paddle as api
        try:
            import another_absent_one
        except ImportError:
            pass
        open('ran', 'w')
        print 'Python 2', `1`, layer.fc, paddle.dataset.wmt14.train, paddle.event.EndPass
        print >>log, paddle.layer.img_rnorm(1)  # !img_rnorm is not supported
        print cPickle.HIGHEST_PROTOCOL
        short = paddle.activation
        short.Gelu()  # !paddle.v2.activation.Gelu is not supported
        paddle.reader.creator.cloud_reader('a')  # !cloud_reader is not supported
        paddle.dataset.common.DATA_HOME = api.GradientMachine.createFromConfigProto
        paddle.init(trainer_count=1,
                    use_gpu=True)  # !use_gpu=True asks for a GPU
        paddle.init(use_gpu=False, seed=os.getenv('SEED'))
        paddle.init(use_gpu=os.getenv('WITH_GPU'))
        paddle.init(trainer_cuont=2)  # !did you mean --trainer_count
        api.initPaddle('--use_gpu=true')  # !asks for a GPU
        words = ['--seed=1', '--use_gpu=1']  # !asks for a GPU
        api.initPaddle('--use_gpu=0', '--prev_batch_state=1')  # !prev_batch_state=1 is not supp
        paddle.init(**{'use_gpu': 1})  # !asks for a GPU
        os.environ['PADDLE_INIT_USE_GPU'] = '1'  # !asks for a GPU
        os.system('paddle train --use_gpu=1')  # !asks for a GPU
        subprocess.call(['paddle', 'train', '--use_gpu', '1', more])  # !asks for a GPU
        os.system('paddle pserver')  # !paddle pserver is not supported
        parser.add_argument('--use_gpu', default=True)  # !the default of --use_gpu
        parser.add_argument('--use_gpu', default=False, help='say --use_gpu=1')
    """,
    "helper.py": """
        from paddle.v2 import layer
        class Settings:
            use_gpu = True  # !asks for a GPU
        def describe(layer):
            return layer.name
    """,
    "net/model.py": "from . import x\nprint(f'{1}')\nimport paddle.fluid  # !paddle.fluid is not",
    "net/provider.py": "from paddle.trainer.PyDataProvider2 import *\nitertools.izip(provider)",
    "net/broken.py": "x = 1\ndef f(:  # !cannot be translated",
    "net/outside.py": "x = 1\nreturn x  # !cannot be translated",
    "net/binary.py": b"\0\xff # !cannot be translated",
    "net/trainer.conf": """
        from paddle.trainer_config_helpers import *
        size = get_config_arg('size', int, len(xrange(3)))
        def eos_layer(): pass
        x = img_rnorm_layer(data_layer('x', size))  # !img_rnorm_layer is not supported
        outputs(attention_layer(x))  # !attention_layer is not supported
    """,
    "run.sh": """\
        #!/bin/bash
        # paddle train --use_gpu=1
        echo "paddle pserver --use_gpu=1"
        cat <<END
        It's not run: paddle pserver
        END
        gpu=true
        size=$((1<<bits))
        paddle train --use_gpu=${1:-true}  # !asks for a GPU
        paddle train --config=$config --num_passes=${passes} \\
          --use_gpu=$gpu 2>&1 | tee log  # !--use_gpu=true asks for a GPU
        paddle train --use_gpu=false --num_pases=2  # !unknown flag --num_pases
        python train.py --use_gpu 1 --own_flag=2  # !asks for a GPU
        nohup paddle pserver --port=7164 &  # !paddle pserver is not supported
        /usr/bin/python train.py  # !called by its path
        python -m paddle.utils.torch2paddle  # !Lua Torch
        paddle make_diagram a b; python -m paddle.utils.plotcurve
        source windows.sh  # !Windows line ends
    """,
    "windows.sh": b"paddle train --use_gpu=0\r\n",
    "README.md": "python train.py --use_gpu=1",
    ".hidden/a.py": "def",
    "env/pyvenv.cfg": "",
    "env/lib/a.py": "def",
}


def marked(folder, keep=lambda words: True):
    for path in sorted(filter(lambda path: path.is_file(), folder.rglob("*"))):
        for number, line in enumerate(path.read_text("latin-1").split("\n"), start=1):
            if (mark := re.search("# !(.*)", line)) and keep(mark[1]):
                yield path, number, mark[1]


@pytest.mark.parametrize("machine", ["no GPU", "a GPU", "the CPU switch"])
def test_exactly_the_marked_lines_are_listed_and_nothing_is_run(tmp_path, monkeypatch, machine):
    monkeypatch.setattr(flags, "isGpuVersion", lambda: machine == "a GPU")
    monkeypatch.setenv("PADDLE_COMPAT_DEVICE", "cpu" if machine == "the CPU switch" else "")
    monkeypatch.chdir(tmp_path)
    write(tmp_path, PROJECT)
    expected = list(
        marked(tmp_path, lambda words: machine == "no GPU" or "gpu" not in words.lower())
    )
    findings = Audit().of_folder(tmp_path).findings
    assert [(each.path, each.line) for each in findings] == [mark[:2] for mark in expected]
    for finding, (_, _, words) in zip(findings, expected, strict=True):
        assert words in finding.message
    assert not (tmp_path / "ran").exists()


def test_links_are_not_followed_but_a_linked_package_counts(tmp_path):
    write(tmp_path, {"project/a.py": "import common", "elsewhere/__init__.py": "def"})
    for name, target in {"common": "../elsewhere", "loop": ".", "self.py": "self.py"}.items():
        (tmp_path / "project" / name).symlink_to(target)
    report = Audit().of_folder(tmp_path / "project")
    assert (report.files, report.findings) == ([tmp_path / "project/a.py"], [])


@pytest.mark.parametrize(
    ("source", "is_run"),
    [
        ("import os\nos.system('get_data')", False),
        ("import py_paddle\ndef net(): outputs(x)", False),
        ("from paddle.trainer.config_parser import *\nif __name__ == '__main__': go()", False),
        ("from paddle.trainer_config_helpers import *", True),
        ("Layer(name='x', type='data', size=1)", True),
    ],
)
def test_only_a_file_that_looks_like_a_config_is_left_to_be_run(tmp_path, source, is_run):
    write(tmp_path, {"a.py": source})
    assert (Audit().of_program(tmp_path / "a.py") is None) == is_run


def check(folder, *arguments):
    return python(folder, "-m", "paddle_compat", "check", *arguments)


@pytest.mark.subprocess
def test_a_v2_program_is_read_with_the_modules_that_it_imports(tmp_path):
    main = "import net\nopen('ran', 'w')\nnet.paddle.init()"
    net = "import paddle.v2 as paddle\npaddle.init(use_gpu=1)\npaddle.master.client()"
    write(tmp_path, {"main.py": main, "net.py": net, "dis.py": "open('ran', 'w')"})
    result = check(tmp_path, "--cpu", "main.py")
    assert result.returncode == 1
    assert result.stdout.startswith("net.py:3: paddle.v2.master.client is not supported")
    assert result.stdout.endswith("\n\nRead 2 files, and found 1 problem.\n")
    assert not (tmp_path / "ran").exists()


@pytest.mark.subprocess
def test_a_sound_folder_passes_and_an_empty_one_does_not(tmp_path):
    assert "holds no Python file" in check(tmp_path, ".").stderr
    write(tmp_path, {"a.py": "import paddle.v2 as paddle\nprint paddle.layer.fc"})
    result = check(tmp_path, ".")
    assert (result.returncode, result.stdout.split(",")[0]) == (0, "Read 1 file")


@pytest.mark.subprocess
def test_escape_sequences_in_names_are_shown_escaped(tmp_path):
    config = textwrap.dedent("""
        from paddle.trainer_config_helpers import *
        outputs(data_layer('\\x1b[2Jx', 2))
    """)
    write(
        tmp_path,
        {"net.py": config, "\x1b[2J.py": "def", "bad.py": config + "raise OSError('\\x1b[2J')"},
    )
    for path in (".", "net.py", "bad.py"):
        result = check(tmp_path, path)
        assert "\x1b" not in result.stdout + result.stderr
        assert r"\x1b[2J" in result.stdout + result.stderr
