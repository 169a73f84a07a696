// `paddle_compat._compute`: kernel launches and matrix products on host `Tensor`s.
//
// It uses the C API directly, since a training step makes dozens of calls with mixed arguments.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <climits>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

#include "compute/gemm.h"
#include "compute/queues.h"
#include "compute/registry.h"
#include "compute/threads.h"

namespace paddle_compat::compute {
namespace {

// Taking the GIL back from a busy thread can cost 5 ms, so only calls of about that length drop it.
bool is_long(const Effort& effort) {
  return effort.cells >= 4'000'000 || effort.multiplies >= 150'000'000 || effort.bytes >= 32'000'000;
}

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
PyObject *cpu_device, *float_dtype, *int_dtype, *variable_type;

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
void run(const Effort& effort, const Work& work) {
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> released(
      is_long(effort) ? PyEval_SaveThread() : nullptr, PyEval_RestoreThread);
  work();
}

// The calls that one thread made during `record`, ready to be made again.
struct Tape {
  struct Variable {
    PyObject* source;
    Type type;
    Argument* target;
  };

  // A list of the objects that the calls need alive. The caller of `record` holds it, so that the
  // garbage collector can see them.
  PyObject* kept;
  std::vector<std::function<void()>> calls;
  std::vector<Variable> variables;
  Effort effort;
};

thread_local Tape* recording = nullptr;

void keep(PyObject* object) {
  if (recording && PyList_Append(recording->kept, object) < 0) throw PythonError{};
}

// Does the work, and notes it if this thread is recording.
template <class Work>
void perform(const Effort& effort, Work work) {
  run(effort, work);
  if (Tape* tape = recording) {
    tape->calls.emplace_back(std::move(work));
    tape->effort.cells += effort.cells;
    tape->effort.multiplies += effort.multiplies;
    tape->effort.bytes += effort.bytes;
  }
}

// Gives what a Python function that returns None must, after `body` or its exception.
template <class Body>
PyObject* guarded(const Body& body) try {
  body();
  Py_RETURN_NONE;
} catch (const PythonError&) {
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

Launch to_launch(PyObject* capsule, PyObject* const* args, Py_ssize_t count) {
  const char* name = PyCapsule_GetName(capsule);
  Launch call;
  call.kernel = static_cast<const Kernel*>(PyCapsule_GetPointer(capsule, name));
  const std::vector<Type>& types = call.kernel->types;
  if (static_cast<size_t>(count) != types.size() + 2 || types.size() > kMostArguments) {
    fail(PyExc_TypeError, "kernel %s takes %zu arguments, got %zd", name, types.size() + 2, count);
  }
  if (!call.kernel->functions[instruction_set()]) {
    fail(PyExc_RuntimeError, "kernel %s needs AVX2", name);
  }
  call.rows = to_index(args[0]);
  call.cols = to_index(args[1]);
  if (call.rows < 0 || call.cols < 0) fail(PyExc_ValueError, "kernel %s got a negative grid", name);
  for (size_t i = 0; i < types.size(); ++i) call.arguments[i] = to_argument(args[i + 2], types[i]);
  return call;
}

void record_launch(const Launch& given, PyObject* const* arguments) {
  const auto call = std::make_shared<Launch>(given);
  const std::vector<Type>& types = call->kernel->types;
  for (size_t i = 0; i < types.size(); ++i) keep(arguments[i]);
  perform({call->rows * call->cols},
          [call] { launch(*call->kernel, call->rows, call->cols, call->arguments); });
  for (size_t i = 0; i < types.size(); ++i) {
    if (reinterpret_cast<PyObject*>(Py_TYPE(arguments[i])) != variable_type) continue;
    recording->variables.push_back({arguments[i], types[i], &call->arguments[i]});
  }
}

PyObject* launch_kernel(PyObject* capsule, PyObject* const* args, Py_ssize_t count) {
  return guarded([&] {
    const Launch call = to_launch(capsule, args, count);
    if (recording) return record_launch(call, args + 2);
    run({call.rows * call.cols}, [&] { launch(*call.kernel, call.rows, call.cols, call.arguments); });
  });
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

PyObject* multiply(PyObject*, PyObject* args) {
  return guarded([&] {
    const Product product = to_product(args);
    keep(args);
    perform({0, product.m * product.n * product.k}, [product] { gemm(product); });
  });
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

PyObject* run_side_by_side(PyObject*, PyObject* const* lists, Py_ssize_t count) {
  return guarded([&] {
    std::vector<Queue> queues(count);
    for (Py_ssize_t i = 0; i < count; ++i) {
      if (!PyList_Check(lists[i])) fail(PyExc_TypeError, "expected a list of calls");
      keep(lists[i]);
      queues[i].reserve(PyList_GET_SIZE(lists[i]));
      for (Py_ssize_t position = 0; position < PyList_GET_SIZE(lists[i]); ++position) {
        queues[i].push_back(to_step(PyList_GET_ITEM(lists[i], position)));
      }
    }
    const Effort effort = effort_of(queues);
    perform(effort, [queues = std::move(queues)] { run_queues(queues); });
  });
}

// The next two replace ctypes.memmove and ctypes.memset, which drop the GIL even for a few bytes.
PyObject* copy_bytes(PyObject*, PyObject* const* args, Py_ssize_t count) {
  return guarded([&] {
    if (count != 3) fail(PyExc_TypeError, "copy_bytes takes 3 arguments, got %zd", count);
    const Index target = to_index(args[0]), source = to_index(args[1]), size = to_index(args[2]);
    if (size <= 0) return;
    perform({0, 0, size}, [=] {
      std::memmove(reinterpret_cast<void*>(target), reinterpret_cast<void*>(source), size);
    });
  });
}

PyObject* zero_bytes(PyObject*, PyObject* args) {
  constexpr Index kBytesPerThread = 65536, kCacheLine = 64;
  Index target, size;
  if (!PyArg_ParseTuple(args, "LL", &target, &size)) return nullptr;
  return guarded([&] {
    perform({0, 0, size}, [=] {
      for_each_range(size, kCacheLine, parts_for(size, kBytesPerThread), [&](Index first, Index last) {
        std::memset(reinterpret_cast<void*>(target + first), 0, last - first);
      });
    });
  });
}

Tape* tape_in(PyObject* capsule) { return static_cast<Tape*>(PyCapsule_GetPointer(capsule, "tape")); }

PyObject* record(PyObject*, PyObject* args) {
  PyObject *work, *kept;
  if (!PyArg_ParseTuple(args, "OO!", &work, &PyList_Type, &kept)) return nullptr;
  std::unique_ptr<Tape> tape(new (std::nothrow) Tape{kept, {}, {}, {}});
  if (!tape) return PyErr_NoMemory();
  Tape* const outer = std::exchange(recording, tape.get());
  PyObject* result = PyObject_CallNoArgs(work);
  recording = outer;
  if (!result) return nullptr;
  Py_DECREF(result);
  PyObject* capsule = PyCapsule_New(tape.get(), "tape", [](PyObject* own) { delete tape_in(own); });
  if (capsule) tape.release();
  return capsule;
}

PyObject* replay(PyObject*, PyObject* capsule) {
  return guarded([&] {
    const Tape* tape = tape_in(capsule);
    if (!tape) throw PythonError{};
    for (const auto& [source, type, target] : tape->variables) *target = to_argument(source, type);
    run(tape->effort, [&] {
      for (const auto& call : tape->calls) call();
    });
  });
}

PyObject* keep_if_recording(PyObject*, PyObject* object) {
  return guarded([&] { keep(object); });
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
  if (!PyArg_ParseTuple(args, "OOOO", &cpu_device, &float_dtype, &int_dtype, &variable_type)) {
    return nullptr;
  }
  for (PyObject* object : {cpu_device, float_dtype, int_dtype, variable_type}) Py_INCREF(object);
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

PyObject* choose_instruction_set(PyObject*, PyObject* args) {
  int highest;
  if (!PyArg_ParseTuple(args, "i", &highest)) return nullptr;
  limit_instruction_set(highest);
  return PyLong_FromLong(instruction_set());
}

PyMethodDef methods[] = {
    {"address_of", address_of_buffer, METH_O, nullptr},
    {"bind", bind, METH_VARARGS, nullptr},
    {"bind_blas", bind_blas, METH_VARARGS, nullptr},
    {"copy_bytes", as_method(copy_bytes), METH_FASTCALL, nullptr},
    {"gemm", multiply, METH_VARARGS, nullptr},
    {"keep_if_recording", keep_if_recording, METH_O, nullptr},
    {"limit_instruction_set", choose_instruction_set, METH_VARARGS, nullptr},
    {"load_kernel", load_kernel, METH_O, nullptr},
    {"record", record, METH_VARARGS, nullptr},
    {"replay", replay, METH_O, nullptr},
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
