%container(Matrix)
%array(Matrix)
%shares(Matrix)
%feature("python:nb_bool") paddle_compat::Matrix "always_true";
%property(Matrix, shape, "(height, width)",
          Ref(Py_BuildValue("nn", Py_ssize_t(object->height()), Py_ssize_t(object->width()))))

namespace paddle_compat {

%feature("docstring") Matrix "A float32 matrix, dense or sparse, on the CPU or a GPU.

`m[row, column]` reads and writes a value, `len(m)` is the height, and iteration gives the rows.
`np.asarray` and DLPack share its memory. Wherever `useGpu` is None, it follows `--use_gpu`.";
class Matrix {
 public:
  %feature("docstring") height "getHeight($self)\n--\n\nThe number of rows.";
  %rename(getHeight) height;
  std::size_t height() const;

  %feature("docstring") width "getWidth($self)\n--\n\nThe number of columns.";
  %rename(getWidth) width;
  std::size_t width() const;

  %feature("docstring") is_sparse "isSparse($self)\n--\n\nWhether it stores compressed rows.";
  %rename(isSparse) is_sparse;
  bool is_sparse() const;

  %feature("docstring") get "get($self, x, y)\n--\n\nThe value in row `x`, column `y`.";
  float get(std::int64_t x, std::int64_t y) const;

  %feature("docstring") set "set($self, x, y, val)\n--\n\n"
      "Write column `x`, row `y`: the reverse of `get`. `m[row, column] = val` is the plain way.";
  void set(std::int64_t x, std::int64_t y, float val);

  %extend {
    %feature("docstring") createZero "createZero(height, width, useGpu=None)\n--\n\n"
        "A dense matrix of zeros.";
    static Matrix createZero(std::size_t height, std::size_t width, PyObject* useGpu = nullptr) {
      return Matrix::zeros(height, width, chosen_device(useGpu));
    }

    %feature("docstring") createDense "createDense(data, height, width, useGpu=None)\n--\n\n"
        "A copy of flat `data`, row by row. Too little data is completed with zeros.";
    static Matrix createDense(PyObject* data, std::size_t height, std::size_t width,
                              PyObject* useGpu = nullptr) {
      return matrix_from_list(data, height, width, chosen_device(useGpu));
    }

    %feature("docstring") createDenseFromNumpy
        "createDenseFromNumpy(data, copy=True, useGpu=None)\n--\n\n"
        "From a 2-D array. `copy=False` shares the memory of a float32 array, on the CPU only.";
    static Matrix createDenseFromNumpy(PyObject* data, bool copy = true,
                                       PyObject* useGpu = nullptr) {
      return matrix_from_array(data, copy, wants_gpu(useGpu));
    }

    %feature("docstring") createCpuDenseFromNumpy "createCpuDenseFromNumpy(data, copy=True)\n--\n\n"
        "From a 2-D array, on the CPU. `copy=False` shares the memory of a float32 array.";
    static Matrix createCpuDenseFromNumpy(PyObject* data, bool copy = true) {
      return matrix_from_array(data, copy, false);
    }

    %feature("docstring") createGpuDenseFromNumpy "createGpuDenseFromNumpy(data)\n--\n\n"
        "A copy of a 2-D array on the GPU.";
    static Matrix createGpuDenseFromNumpy(PyObject* data) {
      return matrix_from_array(data, true, true);
    }

    %feature("docstring") getData "getData($self)\n--\n\n"
        "The values as a flat list; of a sparse matrix, its entries.";
    Ref getData() { return list_of<float>($self->stored_values()); }

    %feature("docstring") toNumpyMatInplace "toNumpyMatInplace($self)\n--\n\n"
        "A 2-D array that shares the memory of a dense matrix on the CPU.";
    Ref toNumpyMatInplace() { return array_in_place(values_of(*$self, "toNumpyMatInplace")); }

    %feature("docstring") copyToNumpyMat "copyToNumpyMat($self)\n--\n\n"
        "A copy of a dense matrix as a 2-D array.";
    Ref copyToNumpyMat() { return numpy_copy(values_of(*$self, "copyToNumpyMat")); }

    %feature("docstring") copyFromNumpyMat "copyFromNumpyMat($self, data)\n--\n\n"
        "Overwrite a dense matrix in place with an array of the same shape.";
    void copyFromNumpyMat(PyObject* data) { copy_array_to(*$self, data); }

    static Matrix _from_storage(const Storage& storage, std::size_t height, std::size_t width) {
      return Matrix::dense(storage, height, width);
    }

    Ref _host_rows(std::size_t first, std::size_t count) {
      return dense_rows(*$self, first, count);
    }
  }
};

}  // namespace paddle_compat
