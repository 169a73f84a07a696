// `paddle_compat._compute`: kernel launches and matrix products on host `Tensor`s.
//
// It uses the C API directly, since a training step makes dozens of calls with mixed arguments.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <climits>
#include <cstring>

#include "compute/gemm.h"
#include "compute/queues.h"
#include "compute/registry.h"
#include "compute/threads.h"

namespace paddle_compat::compute {
namespace {

// Taking the GIL back from a busy thread can cost 5 ms, so only calls of about that length drop it.
constexpr Index kLongLaunchCells = 4'000'000;
constexpr Index kLongProductMultiplies = 150'000'000;

// Thrown when a Python exception has been set.
struct PythonError {};

template <class... Args>
[[noreturn]] void fail(PyObject* type, const char* format, Args... args) {
  PyErr_Format(type, format, args...);
  throw PythonError{};
}

struct {
  PyObject *handle, *offset, *rows, *cols, *stride, *dtype, *device;
} names;

// Given once by `bind`, and kept for the life of the process.
PyObject *cpu_device, *float_dtype, *int_dtype;
InstructionSet instruction_set = best_instruction_set();

Index to_index(PyObject* number) {
  const Index value = PyLong_AsLongLong(number);
  if (value == -1 && PyErr_Occurred()) throw PythonError{};
  return value;
}

float to_float(PyObject* number) {
  const double value = PyFloat_AsDouble(number);
  if (value == -1.0 && PyErr_Occurred()) throw PythonError{};
  return static_cast<float>(value);
}

// Returns a borrowed reference, which is safe because the tensor keeps the field alive.
PyObject* field(PyObject* tensor, PyObject* name) {
  PyObject* value = PyObject_GetAttr(tensor, name);
  if (!value) throw PythonError{};
  Py_DECREF(value);
  return value;
}

void* address_of(PyObject* tensor, PyObject* dtype) {
  if (field(tensor, names.device) != cpu_device || field(tensor, names.dtype) != dtype) {
    fail(PyExc_TypeError, "expected a %S tensor on the cpu, got %R", dtype, tensor);
  }
  return reinterpret_cast<void*>(to_index(field(tensor, names.handle)) +
                                 to_index(field(tensor, names.offset)));
}

Argument to_argument(PyObject* object, Type type) {
  Argument argument{};
  if (type == Type::Floats || type == Type::Ints) {
    PyObject* dtype = type == Type::Floats ? float_dtype : int_dtype;
    argument.pointer = object == Py_None ? nullptr : address_of(object, dtype);
  } else if (type == Type::Float) {
    argument.real = to_float(object);
  } else {
    const Index value = argument.integer = to_index(object);
    if ((type == Type::Int && (value < INT_MIN || value > INT_MAX)) ||
        (type == Type::Bits && (value < 0 || value > UINT_MAX))) {
      fail(PyExc_OverflowError, "the kernel argument %lld does not fit 32 bits", value);
    }
  }
  return argument;
}

template <class Work>
void run(bool release_gil, const Work& work) {
  PyThreadState* state = release_gil ? PyEval_SaveThread() : nullptr;
  work();
  if (state) PyEval_RestoreThread(state);
}

Launch to_launch(PyObject* capsule, PyObject* const* args, Py_ssize_t count) {
  const char* name = PyCapsule_GetName(capsule);
  Launch call;
  call.kernel = static_cast<const Kernel*>(PyCapsule_GetPointer(capsule, name));
  const std::vector<Type>& types = call.kernel->types;
  if (static_cast<size_t>(count) != types.size() + 2 || types.size() > kMostArguments) {
    fail(PyExc_TypeError, "kernel %s takes %zu arguments, got %zd", name, types.size() + 2, count);
  }
  call.rows = to_index(args[0]);
  call.cols = to_index(args[1]);
  if (call.rows < 0 || call.cols < 0) fail(PyExc_ValueError, "kernel %s got a negative grid", name);
  for (size_t i = 0; i < types.size(); ++i) call.arguments[i] = to_argument(args[i + 2], types[i]);
  return call;
}

PyObject* launch_kernel(PyObject* capsule, PyObject* const* args, Py_ssize_t count) try {
  const Launch call = to_launch(capsule, args, count);
  run(call.rows * call.cols >= kLongLaunchCells,
      [&] { launch(*call.kernel, instruction_set, call.rows, call.cols, call.arguments); });
  Py_RETURN_NONE;
} catch (const PythonError&) {
  return nullptr;
}

template <class Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyObject* load_kernel(PyObject*, PyObject* name) {
  static PyMethodDef launcher{"launch", as_method(launch_kernel), METH_FASTCALL, nullptr};
  const char* text = PyUnicode_AsUTF8(name);
  if (!text) return nullptr;
  const auto entry = kernels().find(text);
  if (entry == kernels().end()) return PyErr_Format(PyExc_AttributeError, "no kernel %R", name);
  PyObject* capsule = PyCapsule_New(&entry->second, entry->first.c_str(), nullptr);
  if (!capsule) return nullptr;
  PyObject* function = PyCFunction_New(&launcher, capsule);
  Py_DECREF(capsule);
  return function;
}

struct Operand {
  float* values;
  Index rows, cols, stride;

  Operand(PyObject* tensor, bool transposed)
      : values(static_cast<float*>(address_of(tensor, float_dtype))),
        rows(to_index(field(tensor, transposed ? names.cols : names.rows))),
        cols(to_index(field(tensor, transposed ? names.rows : names.cols))),
        stride(to_index(field(tensor, names.stride))) {}
};

Product to_product(PyObject* args) {
  PyObject *left, *right, *result;
  int trans_a, trans_b;
  float alpha, beta;
  if (!PyArg_ParseTuple(args, "OOOppff", &left, &right, &result, &trans_a, &trans_b, &alpha, &beta)) {
    throw PythonError{};
  }
  const Operand a(left, trans_a), b(right, trans_b), out(result, false);
  if (a.cols != b.rows || out.rows != a.rows || out.cols != b.cols) {
    fail(PyExc_ValueError, "cannot multiply %lldx%lld by %lldx%lld into %lldx%lld", a.rows, a.cols,
         b.rows, b.cols, out.rows, out.cols);
  }
  return {a.values,     b.values, out.values, a.stride, b.stride, out.stride, trans_a != 0,
          trans_b != 0, out.rows, out.cols,   a.cols,   alpha,    beta};
}

PyObject* multiply(PyObject*, PyObject* args) try {
  const Product product = to_product(args);
  run(product.m * product.n * product.k >= kLongProductMultiplies, [&] { gemm(product); });
  Py_RETURN_NONE;
} catch (const PythonError&) {
  return nullptr;
}

// `call` is a kernel's launcher or `gemm`, and the tuple of its arguments.
Step to_step(PyObject* call) {
  PyObject *function, *args;
  if (!PyArg_ParseTuple(call, "O!O!", &PyCFunction_Type, &function, &PyTuple_Type, &args)) {
    throw PythonError{};
  }
  if (PyCFunction_GetFunction(function) == multiply) return to_product(args);
  if (PyCFunction_GetFunction(function) != as_method(launch_kernel)) {
    fail(PyExc_TypeError, "expected a kernel or gemm, got %R", function);
  }
  return to_launch(PyCFunction_GetSelf(function), &PyTuple_GET_ITEM(args, 0), PyTuple_GET_SIZE(args));
}

PyObject* run_side_by_side(PyObject*, PyObject* const* lists, Py_ssize_t count) try {
  std::vector<Queue> queues(count);
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!PyList_Check(lists[i])) fail(PyExc_TypeError, "expected a list of calls");
    queues[i].reserve(PyList_GET_SIZE(lists[i]));
    for (Py_ssize_t position = 0; position < PyList_GET_SIZE(lists[i]); ++position) {
      queues[i].push_back(to_step(PyList_GET_ITEM(lists[i], position)));
    }
  }
  const Effort effort = effort_of(queues);
  run(effort.cells >= kLongLaunchCells || effort.multiplies >= kLongProductMultiplies,
      [&] { run_queues(queues, instruction_set); });
  Py_RETURN_NONE;
} catch (const PythonError&) {
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

// The next two replace ctypes.memmove and ctypes.memset, which drop the GIL even for a few bytes.
PyObject* copy_bytes(PyObject*, PyObject* args) {
  Index target, source, size;
  if (!PyArg_ParseTuple(args, "LLL", &target, &source, &size)) return nullptr;
  run(size >= 8 * kLongLaunchCells, [&] {
    if (size > 0) std::memmove(reinterpret_cast<void*>(target), reinterpret_cast<void*>(source), size);
  });
  Py_RETURN_NONE;
}

PyObject* zero_bytes(PyObject*, PyObject* args) {
  constexpr Index kBytesPerThread = 65536, kCacheLine = 64;
  Index target, size;
  if (!PyArg_ParseTuple(args, "LL", &target, &size)) return nullptr;
  run(size >= 8 * kLongLaunchCells, [&] {
    for_each_range(size, kCacheLine, parts_for(size, kBytesPerThread), [&](Index first, Index last) {
      std::memset(reinterpret_cast<void*>(target + first), 0, last - first);
    });
  });
  Py_RETURN_NONE;
}

// Several times faster than `array.ctypes.data`.
PyObject* address_of_buffer(PyObject*, PyObject* object) {
  Py_buffer view;
  if (PyObject_GetBuffer(object, &view, PyBUF_SIMPLE) < 0) return nullptr;
  void* address = view.buf;
  PyBuffer_Release(&view);
  return PyLong_FromVoidPtr(address);
}

PyObject* bind(PyObject*, PyObject* args) {
  if (!PyArg_ParseTuple(args, "OOO", &cpu_device, &float_dtype, &int_dtype)) return nullptr;
  for (PyObject* object : {cpu_device, float_dtype, int_dtype}) Py_INCREF(object);
  Py_RETURN_NONE;
}

PyObject* bind_blas(PyObject*, PyObject* args) {
  unsigned long long sgemm, get_threads, set_threads;
  int wide;
  if (!PyArg_ParseTuple(args, "KpKK", &sgemm, &wide, &get_threads, &set_threads)) return nullptr;
  use_blas({reinterpret_cast<void*>(sgemm), wide != 0, reinterpret_cast<int (*)()>(get_threads),
            reinterpret_cast<void (*)(int)>(set_threads)});
  Py_RETURN_NONE;
}

PyObject* set_threads(PyObject*, PyObject* args) {
  int count;
  if (!PyArg_ParseTuple(args, "i", &count)) return nullptr;
  set_thread_count(count);
  Py_RETURN_NONE;
}

PyObject* limit_instruction_set(PyObject*, PyObject* args) {
  int highest;
  if (!PyArg_ParseTuple(args, "i", &highest)) return nullptr;
  instruction_set = static_cast<InstructionSet>(std::clamp<int>(highest, 0, best_instruction_set()));
  return PyLong_FromLong(instruction_set);
}

PyMethodDef methods[] = {
    {"address_of", address_of_buffer, METH_O, nullptr},
    {"bind", bind, METH_VARARGS, nullptr},
    {"bind_blas", bind_blas, METH_VARARGS, nullptr},
    {"copy_bytes", copy_bytes, METH_VARARGS, nullptr},
    {"gemm", multiply, METH_VARARGS, nullptr},
    {"limit_instruction_set", limit_instruction_set, METH_VARARGS, nullptr},
    {"load_kernel", load_kernel, METH_O, nullptr},
    {"run_side_by_side", as_method(run_side_by_side), METH_FASTCALL, nullptr},
    {"set_threads", set_threads, METH_VARARGS, nullptr},
    {"zero_bytes", zero_bytes, METH_VARARGS, nullptr},
    {nullptr, nullptr, 0, nullptr},
};

PyModuleDef definition{PyModuleDef_HEAD_INIT, "paddle_compat._compute", nullptr, -1, methods,
                       nullptr, nullptr, nullptr, nullptr};

}  // namespace
}  // namespace paddle_compat::compute

PyMODINIT_FUNC PyInit__compute() {
  using namespace paddle_compat::compute;
  const auto intern = PyUnicode_InternFromString;
  names = {intern("handle"), intern("offset"), intern("rows"),  intern("cols"),
           intern("stride"), intern("dtype"),  intern("device")};
  return PyErr_Occurred() ? nullptr : PyModule_Create(&definition);
}
