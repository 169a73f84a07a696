// Vector and IVector are one template in C++.

%define %vector(CLASS, VALUE, DOCSTRING)
%container(CLASS)
%array(CLASS)
%shares(CLASS)
%property(CLASS, shape, "(size,)", Ref(Py_BuildValue("(n)", Py_ssize_t(object->size()))))

namespace paddle_compat {

%feature("docstring") CLASS DOCSTRING "

It has a length, items and iteration. `np.asarray` and DLPack share its memory. Wherever `useGpu`
is None, it follows `--use_gpu`.";
class CLASS {
 public:
  %extend {
    %feature("docstring") createZero "createZero(sz, useGpu=None)\n--\n\n`sz` zeros.";
    static CLASS createZero(std::size_t sz, PyObject* useGpu = nullptr) {
      return CLASS::zeros(sz, chosen_device(useGpu));
    }

    %feature("docstring") create "create(data, useGpu=None)\n--\n\n"
        "A copy of any iterable of numbers.";
    static CLASS create(PyObject* data, PyObject* useGpu = nullptr) {
      return vector_from_list<VALUE>(data, chosen_device(useGpu));
    }

    %feature("docstring") createVectorFromNumpy
        "createVectorFromNumpy(data, copy=True, useGpu=None)\n--\n\n"
        "From a 1-D array. `copy=False` shares the memory of one of this dtype, on the CPU only.";
    static CLASS createVectorFromNumpy(PyObject* data, bool copy = true,
                                       PyObject* useGpu = nullptr) {
      return vector_from_array<VALUE>(data, copy, wants_gpu(useGpu));
    }

    %feature("docstring") createCpuVectorFromNumpy
        "createCpuVectorFromNumpy(data, copy=True)\n--\n\n"
        "From a 1-D array, on the CPU. `copy=False` shares the memory of one of this dtype.";
    static CLASS createCpuVectorFromNumpy(PyObject* data, bool copy = true) {
      return vector_from_array<VALUE>(data, copy, false);
    }

    %feature("docstring") createGpuVectorFromNumpy "createGpuVectorFromNumpy(data)\n--\n\n"
        "A copy of a 1-D array on the GPU.";
    static CLASS createGpuVectorFromNumpy(PyObject* data) {
      return vector_from_array<VALUE>(data, true, true);
    }

    %feature("docstring") getData "getData($self)\n--\n\nThe values as a list.";
    Ref getData() { return list_of<VALUE>($self->storage()); }

    %feature("docstring") toNumpyArrayInplace "toNumpyArrayInplace($self)\n--\n\n"
        "A 1-D array that shares the memory of a vector on the CPU.";
    Ref toNumpyArrayInplace() { return array_in_place(values_of(*$self, "toNumpyArrayInplace")); }

    %feature("docstring") copyToNumpyArray "copyToNumpyArray($self)\n--\n\nA copy as a 1-D array.";
    Ref copyToNumpyArray() { return numpy_copy(values_of(*$self, "copyToNumpyArray")); }

    %feature("docstring") copyFromNumpyArray "copyFromNumpyArray($self, data)\n--\n\n"
        "Take the values of a 1-D array: in place at the same size, and otherwise by resizing.";
    void copyFromNumpyArray(PyObject* data) {
      $self->assign(array_values<VALUE>(data, "data", 1).storage);
    }

    %feature("docstring") copyFrom "copyFrom($self, src)\n--\n\n"
        "Take the values of a vector of the same type and size, on any device.";
    void copyFrom(const CLASS& src) { $self->copy_from(src); }

    static CLASS _from_storage(const Storage& storage, bool resizable = false) {
      return CLASS(storage, resizable);
    }
  }
};

}  // namespace paddle_compat
%enddef

%vector(Vector, float, "A float32 vector on the CPU or a GPU.")
%vector(IVector, std::int32_t, "An int32 vector on the CPU or a GPU.")
