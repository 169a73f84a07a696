"""Habits of public legacy projects, each in a small project of its own."""

import numpy as np
import pytest

from support.legacy import output, python, run, write

pytestmark = pytest.mark.subprocess


def test_a_program_logs_without_setting_up_logging(tmp_path):
    source = """
        import logging
        import paddle.v2
        logging.getLogger('paddle').info('first')
        logging.basicConfig(format='own: %(message)s')
        logging.getLogger('paddle').info('second')
    """
    write(tmp_path, {"main.py": source})
    first, second = run(tmp_path, "main.py").stderr.splitlines()
    assert first.startswith("[INFO ")
    assert first.endswith("main.py:4] first")
    assert second == "own: second"


@pytest.mark.parametrize("options", [[], ["--python3"]])
def test_config_arguments_and_file_names_equal_the_programs_literals(tmp_path, options):
    files = {
        "config.py": """
            from paddle.trainer_config_helpers import *
            size = {'猫': 2}[get_config_arg('种类', str)]
            define_py_data_sources2('list', None, 'source', 'samples')
            settings(batch_size=1)
            outputs(sum_cost(fc_layer(data_layer('x', size), 1)))
        """,
        "source.py": """
            from paddle.trainer.PyDataProvider2 import *
            @provider(input_types=[dense_vector(2)])
            def samples(settings, name):
                for _ in range({'狗': 3}[name]):
                    yield [[1, 2]]
        """,
        "list": "狗\n",
    }
    write(tmp_path, files)
    flags = ["--config=config.py", "--config_args=种类=猫", "--num_passes=1", *options]
    result = python(tmp_path, "-m", "paddle_compat", "train", *flags)
    assert "samples=3 " in output(result) + result.stderr


def test_strtobool_outlives_distutils(tmp_path):
    source = """
        import sys
        sys.modules['distutils'] = None
        import distutils.util
        from distutils.util import strtobool
        print distutils.util.strtobool('True'), strtobool('off')
    """
    write(tmp_path, {"main.py": source})
    assert output(run(tmp_path, "main.py")) == "1 0\n"


def test_the_columns_of_a_matrix_can_be_plotted(tmp_path):
    pytest.importorskip("matplotlib")
    source = """
        from matplotlib.figure import Figure
        import numpy as np
        points = np.matrix([[1, 2], [3, 4]])
        print Figure().subplots().scatter(points[:, 0], points[:, 1]).get_offsets().tolist()
    """
    write(tmp_path, {"main.py": source})
    assert output(run(tmp_path, "main.py")) == "[[1.0, 2.0], [3.0, 4.0]]\n"


def test_folders_of_pictures_become_batches(tmp_path):
    image = pytest.importorskip("PIL.Image")
    for part in ("train", "test"):
        for label, shade in (("dark", 40), ("亮", 200), (".hidden", 0)):
            (tmp_path / part / label).mkdir(parents=True)
            for number in range(3):
                pixels = np.full((8, 12, 3), shade, np.uint8)
                image.fromarray(pixels).save(tmp_path / part / label / f"{number}.png")
    source = """
        from paddle.utils import image_util
        from paddle.utils.preprocess_img import ImageClassificationDatasetCreater
        from paddle.utils.preprocess_util import *
        creator = ImageClassificationDatasetCreater('.', 4)
        creator.num_per_batch = 4
        folder = creator.create_batches()
        print pickle.load(open(folder + '/labels.pkl')) == {'dark': 0, '亮': 1},
        print image_util.load_meta(folder + '/batches.meta', 4, 2).mean()
        for name in open(folder + '/train.list'):
            batch = pickle.load(open(name.strip()))
            pictures = map(image_util.decode_jpeg, batch['images'])
            print sorted(zip(batch['labels'], [int(p.mean()) for p in pictures])), pictures[0].shape
    """
    write(tmp_path, {"main.py": source})
    assert output(run(tmp_path, "main.py")).splitlines() == [
        "True 120.0",
        "[(0, 40), (0, 40), (1, 200), (1, 200)] (3, 4, 6)",
        "[(0, 40), (1, 200)] (3, 4, 6)",
    ]
