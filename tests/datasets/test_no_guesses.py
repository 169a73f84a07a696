"""Tables that once gave a wrong label, or lost a row, without a word."""

import random

import numpy as np
import pytest

from paddle_compat.cli import main
from paddle_compat.datasets import FormatError, read_csv, read_dataset, read_train_test
from paddle_compat.providers import darknet
from support.data_files import memory_cap, npy_bytes, samples_of, write

pytestmark = pytest.mark.filterwarnings("error")
AGES = "".join(f"{30 + i},{60 + i % 9},{i % 4},{i % 2}\n" for i in range(40))
NOTES = "kind,size,who,where,note\n0,1.5,ann,here,fine\n1,2.5,bob,there,good\n1,4.5,,,\n"


def table(tmp_path, content, **options):
    return samples_of(read_dataset(write(tmp_path / "t.csv", content), **options))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (AGES, "40 different values in 40 rows; pass label="),
        ("age,year,nodes,outcome\n" + AGES, "pass label="),
        ("".join("0," * 400 + f"{i}" + ",0" * 383 + "\n" for i in range(30)), "pass label="),
        (NOTES, "line 2: .*'ann'.*ignore="),
        ("a,b,c\nNA,NA,NA\n1,2,3\n", "line 2: .*'NA'"),
        ("a,b,c\nkg,m,s\n1,2,3\n", "line 2: "),
        ("a,b,c\n1,NaN,3\n1,2,3\n", "line 2: .*found 'NaN'$"),
        ("NA,NA,NA\n1,2,3\n", "line 1: .*'NA'"),
        ("NA\n1,2,3\n4,5,6\n", "line 1: expected 3 fields"),
        ("5,0 12 200 0\n3,0 7 100 9\n", "line 2: the separator is ambiguous"),
        ("5,0\t12\t200\t0\n", "line 1: the separator is ambiguous"),
        ("label;pixels\n5;170 180 190\n", "line 2: the separator is ambiguous"),
        ('label,a,note\n1,2,"big\n0,3,"small\n', "line 2: a quote is not closed"),
        ('label,a,note\n1,2,"big\n0,3,small\n', "line 2: a quote is not closed"),
        ("4.5,1.5,oak\n", "label= and label_names="),
        ("4.5,1.5,oak\n3.5,2.5,elm\n", "label= and label_names="),
    ],
)
def test_doubt_is_an_error_that_names_the_cause(tmp_path, content, message):
    with pytest.raises(FormatError, match=message):
        table(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (NOTES, {"ignore": ["who", "where", "note"]}, [([1.5], 0), ([2.5], 1), ([4.5], 1)]),
        ('label,a,note\n1,2,"x\n\n# y\n0,3,z"\n0,4,w\n', {"ignore": "note"}, [([2], 1), ([4], 0)]),
        ("1\t2\tRoom 12\n0\t3\tRoom 14\n", {"ignore": [2]}, [([2], 1), ([3], 0)]),
        ("1,2,Room 12 13 14\n", {"ignore": [2]}, [([2], 1)]),
        ("1\t2\ta,1,2,3\n", {"ignore": [2]}, [([2], 1)]),
        ("1\t1 200\t5\n", {}, [([1200, 5], 1)]),
        ("1\t2 3 4\n", {}, [([2, 3, 4], 1)]),
        ("y,1,2\nn,3,4\n", {"label_names": ["n", "y"]}, [([1, 2], 1), ([3, 4], 0)]),
        ("1;1,234;v2.5\n", {"ignore": [2]}, [([np.float32(1.234)], 1)]),
        ("1,2,label\n0,3,other\n", {"ignore": 2}, [([2], 1), ([3], 0)]),
        ("1, 2, Room 12\n", {"ignore": 2}, [([2], 1)]),
        ("label;a;b\n5,0;12;200\n", {}, [([12, 200], 5)]),
        ("1,2,y\n0,3,n\n", {"ignore": 2}, [([2], 1), ([3], 0)]),
        ("0\t170 180 190\n", {}, [([170, 180, 190], 0)]),
        ("label,a,tags\n1,2,10;20;30\n", {"ignore": "tags"}, [([2], 1)]),
        ("label,a,file\n1,2,a.png\n", {"ignore": "file"}, [([2], 1)]),
        ("Unnamed: 0.1,Unnamed: 0,a,label\n0,0,5,1\n", {}, [([5], 1)]),
        ("0,5\n1,6\n", {"label_names": [3, 5]}, [([5], 0), ([6], 1)]),
        ("cat,1\n" * 20, {"label_names": ["cat"]}, [([1], 0)] * 20),
    ],
)
def test_the_rows_are_what_the_file_says(tmp_path, content, options, expected):
    assert table(tmp_path, content, **options) == expected


def test_the_option_settles_the_doubt(tmp_path):
    assert [label for _, label in table(tmp_path, AGES, label=-1)] == [0, 1] * 20
    assert table(tmp_path, AGES, label=0)[39][1] == 69
    assert table(tmp_path, AGES, regression=True)[0][1] == [30]


def test_many_classes_are_no_doubt_when_they_repeat(tmp_path):
    assert len(table(tmp_path, "".join(f"{i % 1500},1\n" for i in range(4500)))) == 4500


def test_numbers_do_not_stand_for_classes_that_are_named_by_numbers(tmp_path):
    assert table(tmp_path, "2,5\n1,6\n", label_names=["1", "2"]) == [([5], 1), ([6], 0)]
    with pytest.raises(FormatError, match="line 1: expected one of label_names"):
        table(tmp_path, "0,5\n", label_names=["1", "2"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n# 0,3\n", "line 2: left out as a comment"),
        ("label,a\n# 0,3\n1,2\n", "line 2: left out as a comment"),
        ("My digits, all of them, scanned\na,b,c\n1,2,3\n", "line 1: left out"),
        ("a,b,c\nx,y,w\n1,2,3\n", "line 1: left out"),
        ("ann,,\n1,2,3\n", "line 1: left out"),
        ("cat,7\n1,2,3\n1,2,3\n", "line 1: left out"),
    ],
)
def test_a_skipped_line_that_may_be_a_row_is_named(tmp_path, content, message):
    with pytest.warns(UserWarning, match=message):
        table(tmp_path, content)


def test_text_that_is_not_unicode(tmp_path):
    names, text = ["猫", "狗"], "label,a\n狗,1\n猫,2\n"
    assert table(tmp_path, text.encode("gbk"), label_names=names, encoding="gbk")[0] == ([1], 1)
    with pytest.warns(UserWarning, match="encoding="), pytest.raises(FormatError, match="line 2"):
        table(tmp_path, text.encode("gbk"), label_names=names)
    with pytest.raises(FormatError, match="encoding="):
        table(tmp_path, text.encode("gbk"), encoding="utf-8")
    late = ("tea,1\n" * 60_000 + "café,2\n").encode("cp1252")
    with pytest.warns(UserWarning, match="Windows-1252; pass encoding="):
        assert table(tmp_path, late, label_names=["tea", "café"])[-1] == ([2], 1)


@pytest.mark.parametrize("shift", range(3))
def test_a_letter_may_straddle_two_pieces_of_a_long_file(tmp_path, shift):
    content = "#" * shift + "\n" + f"{'猫' * 1000},1\n" * 100
    assert len(table(tmp_path, content, label_names=["猫" * 1000])) == 100


def test_an_endless_quote_is_refused(tmp_path):
    path = write(tmp_path / "t.csv", '1,2\n1,"2\n' + "1,2\n" * 2_000_000)
    with memory_cap(16), pytest.raises(FormatError, match="line 2: a quote is not closed"):
        read_csv(path)


def test_a_test_table_without_the_labels_column_gets_no_other(tmp_path):
    write(tmp_path / "train.csv", "label,a,b\n" + "0,1,2\n1,3,4\n" * 5)
    write(tmp_path / "test.csv", "a,b\n1,2\n")
    assert samples_of(read_dataset(tmp_path, split="test")) == [([1, 2],)]
    assert samples_of(read_dataset(tmp_path / "test.csv")) == [([1, 2],)]
    assert list(map(len, read_train_test(tmp_path))) == [8, 2]


@pytest.mark.parametrize(
    ("above_train", "above_test", "options"),
    [("label,x,y\n", "x,y\n", {}), ("", "", {}), ("kind,a,b\n", "a,b\n", {"label": "kind"})],
)
def test_a_test_table_in_its_own_folder_gets_no_label(tmp_path, above_train, above_test, options):
    write(tmp_path / "train/data.csv", above_train + "0,1,2\n")
    write(tmp_path / "test/data.csv", above_test + "1,2\n")
    assert samples_of(read_dataset(tmp_path / "test", **options)) == [([1, 2],)]


@pytest.mark.parametrize("first", ["cat,?", "cat,"])
def test_a_line_that_starts_with_a_class_is_a_row(tmp_path, first):
    with pytest.raises(FormatError, match="line 1: expected a number"):
        table(tmp_path, f"{first}\ndog,3\n", label_names=["cat", "dog"])


def test_a_mean_image_does_not_take_the_labels_away(tmp_path):
    for name, array in [("train_data", [[1], [2]]), ("labels", [0, 1]), ("mean_image", [1.5])]:
        write(tmp_path / f"{name}.npy", npy_bytes(np.array(array)))
    assert read_dataset(tmp_path).num_classes == 2


def test_a_table_of_no_split_is_named(tmp_path):
    write(tmp_path / "train.csv", "1,2\n")
    write(tmp_path / "more.csv", "1,3\n")
    with pytest.warns(UserWarning, match=r"left out .*more\.csv"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    "names",
    [("train/x", "train/y", "test/x"), ("x_train", "labels", "x_test"), ("x", "y", "x_test")],
)
def test_a_split_never_takes_the_labels_of_another(tmp_path, names):
    for name, array in zip(
        names, [np.ones((2, 3)), np.array([0, 1]), np.ones((2, 3))], strict=True
    ):
        write(tmp_path / f"{name}.npy", npy_bytes(array))
    assert read_dataset(tmp_path).num_classes == 2
    assert read_dataset(tmp_path, split="test").num_classes is None


def test_named_labels_are_the_training_splits_alone(tmp_path):
    arrays = {"x_train": np.ones((2, 1)), "x_test": np.ones((2, 1)), "y_test": np.array([1, 1])}
    np.savez(tmp_path / "a.npz", **arrays, y_train=np.array([0, 1]))
    _, test = read_train_test(tmp_path / "a.npz", labels="y_train")
    assert test.arrays()[1].tolist() == [1, 1]


def test_darknet_takes_no_column_from_trailing_commas(tmp_path):
    path = write(tmp_path / "t.csv", '1,2,3,\n0,"4\n",5,\n')
    assert darknet.load_categorical_data_csv(path, 0, 2).X.vals.tolist() == [[2, 3], [4, 5]]


def test_inspect_shows_what_was_decided(tmp_path, capsys):
    content = "Trees\nkind;\x1b[2Jgröße;note\n1;2,5;x\n".encode("cp1252")
    path = write(tmp_path / "a\x1b[0m.csv", content)
    assert main(["inspect", str(path), "--ignore", "note"]) == 0
    out = capsys.readouterr().out
    assert out.splitlines()[1:6] == [
        "encoding cp1252",
        "separator ';'",
        r"header   kind, \x1b[2Jgröße, note",
        "skipped  the title on line 1; any blank lines and comments; field 3 ('note')",
        "label in field 1 ('kind')",
    ]
    assert "warning  " in out
    assert "\x1b" not in out


NOTE_TEXTS = ["", "fine", "Room 12", "a;b", "x,y", "two\nlines", 'a "b"', "größe", "1 2 3", "a|b"]


def random_table(rng):
    """The text, the options that it needs, and its samples."""
    delimiter, width = rng.choice(",;\t|"), rng.randint(1, 4)
    mark = "." if delimiter == "," else rng.choice(".,")
    samples = [
        ([rng.randint(-99, 999) / rng.choice([1, 2]) for _ in range(width)], rng.randrange(3))
        for _ in range(rng.choice([1, 2, 3, 8, 60]))
    ]
    columns = ["label", *"abcd"[:width]]
    rows = [[str(y), *(f"{v:g}".replace(".", mark) for v in x)] for x, y in samples]
    for index in range(notes := rng.randrange(4)):
        columns.append(f"note{index}")
        for row in rows:
            note = rng.choice(NOTE_TEXTS[index == 0 :])
            needs_quotes = delimiter in note or "\n" in note or '"' in note
            row.append('"' + note.replace('"', '""') + '"' if needs_quotes else note)
    options = {"ignore": list(range(width + 1, width + 1 + notes))}
    if rng.random() < 0.6:
        rows.insert(0, [rng.choice(["label", "kind"]), *columns[1:]])
        options["label"] = 0
    ending = rng.choice(["", "", delimiter])
    lines = [delimiter.join(row) + ending for row in rows]
    lines[:0] = rng.choice([[], [], ["Results"], ["# a note"], ["Results", ""]])
    return rng.choice(["\n", "\r\n"]).join(lines), options, samples


def test_a_random_table_gives_the_truth_or_an_error(tmp_path):
    rng = random.Random(1)
    refused = 0
    for _ in range(400):
        text, options, samples = random_table(rng)
        content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        try:
            assert table(tmp_path, content, **options) == samples, text
        except FormatError as error:
            assert "t.csv" in str(error)
            refused += 1
    assert refused < 10
