"""The classes as Python types: their members, docstrings and stubs."""

import ast
import inspect
import weakref
from pathlib import Path

import pytest

from paddle_compat import _native
from paddle_compat._native import Arguments, IVector, Matrix, Storage, Vector

CLASSES = [Matrix, Vector, IVector, Arguments]
STUBS = ast.parse(Path(_native.__file__).with_name("_native.pyi").read_text(encoding="utf-8"))


def public_members(kind):
    return {name for name in dir(kind) if not name.startswith("_")} - {"this", "thisown"}


def stubbed(class_name):
    """The functions in a class's stub and in those of its bases, by name."""
    found = {}
    for node in STUBS.body:
        if isinstance(node, ast.ClassDef) and node.name == class_name:
            for base in node.bases:
                found |= stubbed(ast.unparse(base).partition("[")[0])
            found |= {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}
    return found


@pytest.mark.parametrize("kind", CLASSES)
def test_the_stubs_and_the_docstrings_agree_with_the_class(kind):
    stubs = stubbed(kind.__name__)
    assert {name for name in stubs if not name.startswith("_")} == public_members(kind)
    for name in public_members(kind):
        member = getattr(kind, name)
        assert member.__doc__.strip(), name
        if callable(member):
            declared = {parameter.arg for parameter in stubs[name].args.args} - {"self", "cls"}
            assert set(inspect.signature(member).parameters) - {"self"} == declared, name


def test_parameters_can_be_named():
    matrix = Matrix.createDense(data=[1, 2], height=1, width=2, useGpu=False)
    matrix.set(x=1, y=0, val=5)
    batch = Arguments.createArguments(slotNum=1)
    batch.setSlotValue(idx=0, mat=matrix)
    assert batch.getSlotValue(idx=0).get(x=0, y=1) == 5


@pytest.mark.parametrize("kind", [*CLASSES, Storage])
def test_no_object_can_be_made_that_wraps_nothing(kind):
    for make in [kind, lambda: kind.__new__(kind), lambda: object.__new__(kind)]:
        with pytest.raises(TypeError):
            make()


def test_objects_take_attributes_and_weak_references_and_are_no_numbers():
    vector = Vector.createZero(1)
    vector.note = "mine"
    assert weakref.ref(vector)().note == "mine"
    assert vector in {vector}
    with pytest.raises(TypeError):
        int(vector)
