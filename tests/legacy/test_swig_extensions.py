"""A project's own SWIG extension, built again for Python 3, still deals in byte strings."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from support.legacy import output, run, write

pytestmark = [pytest.mark.subprocess, pytest.mark.unsanitized]

INTERFACE = """
    %module words
    %include "std_string.i"
    %include "std_vector.i"
    %template(Strings) std::vector<std::string>;
    %template(Numbers) std::vector<int>;
    %inline %{
    std::vector<std::string> pick(std::vector<std::string> all, std::vector<int> places) {
      std::vector<std::string> picked;
      for (int place : places) picked.push_back(all[place]);
      return picked;
    }
    struct Word {
      std::string text;
      Word(const char* start) : text(start) {}
      std::string first(int bytes) { return text.substr(0, bytes); }
    };
    %}
"""

PROGRAM = """
    # coding: utf-8
    {statement}
    import modern
    picked = {name}.pick(['a', '山', u'水'.encode('utf-8')], [2, 0, 1])
    print picked == ('水', 'a', '山'), ''.join(picked).decode('utf-8') == u'水a山'
    print list({name}.Strings(['山'])) == ['山']
    class Mine({name}.Word):
        def __init__(self):
            {name}.Word.__init__(self, '山水')
    word = Mine()
    print repr(word.first(4)), len(word.text),
    word.text = '月'
    print word.first(3) == '月', modern.length(word)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if getattr(pytest.importorskip("swig"), "__file__", None) is None or not shutil.which("g++"):
        pytest.skip("needs SWIG and g++")
    folder = tmp_path_factory.mktemp("words")
    write(folder, {"words.i": INTERFACE})
    swig = [sys.executable, "-c", "import swig; swig.swig()", "-c++", "-python", "words.i"]
    subprocess.run(swig, cwd=folder, check=True)
    options = ["-w", "-shared", "-fPIC", "-I", sysconfig.get_path("include")]
    subprocess.run(["g++", *options, "words_wrap.cxx", "-o", "_words.so"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    ("place", "statement", "name"),
    [
        (".", "import words", "words"),
        ("site-packages", "import words", "words"),
        ("site-packages/tools", "import tools.words", "tools.words"),
        ("site-packages/tools", "from tools import words", "words"),
    ],
)
def test_only_the_old_program_gets_byte_strings(built, tmp_path, place, statement, name):
    files = {
        "main.py": PROGRAM.format(statement=statement, name=name),
        "site-packages/tools/__init__.py": "",
        "site-packages/modern.py": "def length(word): return len(word.text + word.first(3))",
    }
    write(tmp_path, files)
    for file in ("words.py", "_words.so"):
        shutil.copy(built / file, tmp_path / place)
    result = run(tmp_path, "main.py", PYTHONPATH=str(tmp_path / "site-packages"))
    assert output(result).splitlines() == ["True True", "True", r"'\xe5\xb1\xb1\xe6' 6 True 2"]
