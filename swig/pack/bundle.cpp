#include "pack/bundle.h"

#include "pack/misfit.h"
#include "pack/values.h"
#include "python/dtypes.h"
#include "python/objects.h"

namespace paddle_compat::pack {

namespace {

// A function may return a buffer that it will fill again, and then something else refers to it.
std::optional<Array> shared(PyObject* object, Py_ssize_t known_references) {
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  if (!PyArray_CheckExact(object) || !PyArray_ISCARRAY(array)) return std::nullopt;
  PyObject* base = PyArray_BASE(array);
  bool is_fresh = PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA) || (base && unwrap<Storage>(base));
  std::optional<DType> dtype = dtype_of(array);
  if (!is_fresh || Py_REFCNT(object) > known_references || !dtype) return std::nullopt;
  auto values = Storage::on_host(PyArray_DATA(array), PyArray_NBYTES(array), python_owner(object));
  return Array(values, *dtype, {PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array)});
}

}  // namespace

Ref bundle(PyObject* parts, bool narrow, bool may_share, const Columns& allocator,
           std::size_t& done) {
  struct Placed {
    std::size_t part;
    Ref owner;
    ArrayView view;
    DType dtype;
    std::size_t offset;
  };
  std::vector<Placed> arrays;
  Ref layout(PySequence_List(parts));
  Items items(layout.get());
  std::size_t end = 0;
  for (done = 0; done < items.size(); ++done) {
    if (PyList_Check(items[done].get())) continue;
    // Both `parts` and `layout` refer to it.
    if (auto array = may_share && !narrow ? shared(items.data()[done], 2) : std::nullopt) {
      PyList_SetItem(layout.get(), done, wrap(*array).release());
      continue;
    }
    Ref array = as_container(items[done].get(), true);
    ArrayView view = ArrayView::expect(array ? array.get() : items[done].get());
    DType dtype = narrow ? narrowed(view.dtype) : view.dtype;
    std::size_t offset = Columns::aligned(end);
    end = offset + check_limit(view.shape.size(), kMaxValues, "values") * info(dtype).size;
    arrays.push_back({done, array, view, dtype, offset});
  }
  Storage block = arrays.empty() && may_share ? Storage() : allocator.allocate(end);
  for (const Placed& each : arrays) {
    done = each.part;
    write_array(each.view, each.dtype, block.data<char>() + each.offset);
    const Shape& shape = each.view.shape;
    Ref extents = tuple_of({shape.extents, shape.extents + shape.rank});
    Ref place(Py_BuildValue("nsO", each.offset, info(each.dtype).name, extents.get()));
    PyList_SetItem(layout.get(), each.part, place.release());
  }
  return Ref(PyTuple_Pack(2, wrap(block).get(), layout.get()));
}

Arguments unbundle(PyObject* layout, const Storage& block) {
  Ref parts(PySequence_Tuple(layout));
  std::vector<Slot> slots(PyTuple_GET_SIZE(parts.get()));
  for (std::size_t index = 0; index < slots.size(); ++index) {
    PyObject* part = PyTuple_GET_ITEM(parts.get(), index);
    if (PyList_Check(part)) {
      slots[index].objects = python_owner(part);
      continue;
    }
    if (Array* array = unwrap<Array>(part)) {
      slots[index].array = *array;
      continue;
    }
    Py_ssize_t offset = 0;
    PyObject *name, *extents;
    if (!PyArg_ParseTuple(part, "nOO", &offset, &name, &extents)) throw PythonError();
    DType dtype = dtype_from(name);
    paddle_compat::Shape shape = shape_from(extents);
    std::size_t nbytes = info(dtype).size;
    for (std::size_t extent : shape) nbytes *= extent;
    slots[index].array.emplace(block.slice(offset, nbytes), dtype, std::move(shape));
  }
  return Arguments(std::move(slots));
}

}  // namespace paddle_compat::pack
