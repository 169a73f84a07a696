// `len`, `[]`, iteration and `repr` of the slot classes, in the form that a type's slots take.
#pragma once

#include "python/ref.h"

#include "core/arguments.h"

namespace paddle_compat {

// For T among Matrix, Vector, IVector, Array and Arguments.
template <class T>
struct Protocols {
  static Py_ssize_t length(PyObject* self);
  static PyObject* subscript(PyObject* self, PyObject* key);
  static PyObject* item(PyObject* self, Py_ssize_t index);
  static int assign(PyObject* self, PyObject* key, PyObject* value);
  static PyObject* iterate(PyObject* self);
};

// `name in args`
int has_slot_named(PyObject* self, PyObject* name);
// The slot that a number or a name stands for; null stands for the first.
std::int64_t slot_from(const Arguments& arguments, PyObject* key);

PyObject* slot_repr(PyObject* self);
// Old programs write `if args.getSlotValue(0):`, from when a matrix had no length.
inline int always_true(PyObject*) { return 1; }
// An object that no factory has made would wrap nothing.
PyObject* refuse_new(PyTypeObject* type, PyObject*, PyObject*);
PyObject* new_storage(PyTypeObject*, PyObject* args, PyObject* keywords);
inline int nothing_to_initialise(PyObject*, PyObject*, PyObject*) { return 0; }

// Takes from SWIG's base class the members that expose or disown the C++ pointer.
void hide_pointer_members(PyTypeObject* base);
// SWIG opens each docstring with a line break, behind which `inspect` finds no signature.
void reveal_signatures(PyObject* module);
// Lets long native calls release the GIL.
void install_interpreter_lock();

}  // namespace paddle_compat
