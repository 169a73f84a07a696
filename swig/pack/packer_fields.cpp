// Finds the field of each slot, in a sample or in columns of many samples.
#include "pack/packer.h"

#include "pack/misfit.h"
#include "python/dtypes.h"

namespace paddle_compat::pack {

namespace {

std::string counted(std::size_t fields) {
  return message(fields, fields == 1 ? " field" : " fields");
}

Rows int64_vector(PyObject* object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  if (!PyArray_Check(object) || PyArray_NDIM(array) != 1 || !PyArray_ISCARRAY_RO(array) ||
      dtype_of(array) != DType::k_int64) {
    throw TypeError(message("expected a contiguous int64 vector, got ", describe(object)));
  }
  return {static_cast<const std::int64_t*>(PyArray_DATA(array)), std::size_t(PyArray_SIZE(array))};
}

// From (rows, values, offsets or None). No row that it then gives lies outside its memory.
SourceColumn read_column(PyObject* description, const Rows& rows) {
  PyObject *object, *values, *offsets;
  if (!PyArg_ParseTuple(description, "OOO", &object, &values, &offsets)) throw PythonError();
  SourceColumn column{object, ArrayView::of(values), nullptr};
  if (!column.view) return column;
  std::size_t length = column.view->shape.rank ? column.view->length() : 0;
  Rows starts = offsets == Py_None ? Rows{nullptr, length + 1} : int64_vector(offsets);
  column.offsets = starts.numbers;
  for (std::size_t i = 0; i < rows.count; ++i) {
    auto row = static_cast<std::size_t>(rows[i]);
    bool fits = starts.count && row < starts.count - 1;
    if (fits && starts.numbers) {
      fits = 0 <= starts[row] && starts[row] <= starts[row + 1] &&
             std::size_t(starts[row + 1]) <= length;
    }
    if (!fits) throw RangeError(message("a column has no row ", rows[i]));
  }
  return column;
}

}  // namespace

void Packer::gather(PyObject* columns, PyObject* row_numbers) {
  Use use(*this);
  if (!columns_.begun()) throw std::logic_error("no batch was begun");
  Rows rows = int64_vector(row_numbers);
  Ref descriptions(PySequence_Tuple(columns));
  check_limit(samples_ + rows.count, kMaxExtent, "samples in one batch");
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    std::size_t done = 0;
    try {
      Ref description = Ref::borrow(PyTuple_GetItem(descriptions.get(), slot));
      slots_[slot]->gather(read_column(description.get(), rows), rows, done);
    } catch (const Misfit& misfit) {
      samples_ += done;
      raise(misfit, slot);
    }
  }
  samples_ += rows.count;
}

void Packer::add_fields(PyObject* sample) {
  Ref flat = flatten_ ? Ref(PyObject_CallOneArg(flatten_.get(), sample)) : Ref();
  if (flat) sample = flat.get();
  std::size_t slot = kNoSlot;
  try {
    if (Items::accepts(sample)) {
      add_listed_fields(sample, slot);
    } else if (is_read_by_key(sample)) {
      add_named_fields(sample, slot);
    } else {
      Ref fields = is_text(sample) || PyAnySet_Check(sample) ? Ref() : as_list(sample);
      if (!fields) {
        throw Misfit(message("a tuple, list or dict of ", counted(slots_.size())), sample);
      }
      add_listed_fields(fields.get(), slot);
    }
  } catch (const Misfit& misfit) {
    raise(misfit, slot);
  }
  if (notes_) hand_over_note();
}

// Python says, once for each class of tuple, whether it has a place for each slot's name.
bool Packer::add_fields_by_attribute(PyObject* sample, std::size_t& slot) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(sample));
  if (type != tuple_class_.get()) {
    tuple_places_ = Ref(PyObject_CallOneArg(places_in_.get(), type));
    tuple_class_ = Ref::borrow(type);
  }
  if (tuple_places_.get() == Py_None) return false;
  Items places(tuple_places_.get());
  for (slot = 0; slot < slots_.size(); ++slot) {
    Py_ssize_t place = PyLong_AsSsize_t(places.data()[slot]);
    slots_[slot]->add(Ref::borrow(PyTuple_GetItem(sample, place)).get());
  }
  return true;
}

void Packer::add_listed_fields(PyObject* sample, std::size_t& slot) {
  bool is_tuple = PyTuple_Check(sample);
  if (is_tuple && !PyTuple_CheckExact(sample) && add_fields_by_attribute(sample, slot)) return;
  if (rules_.exact_keys && keys_.get() != Py_None) {
    throw Misfit(message("the fields ", describe(keys_.get()), ", as in the first sample"), sample);
  }
  Items fields(sample);
  std::size_t count = slots_.size();
  if (fields.size() < count) {
    slot = fields.size();
    throw Misfit(counted(count), message(fields.size(), ", so this one is missing"));
  }
  if (fields.size() > count && !rules_.extra_fields) {
    const char* hint = count == 1 ? "; a lone field goes in a tuple too: `yield (field,)`" : "";
    throw Misfit(counted(count), message(fields.size(), hint));
  }
  if (is_tuple) {  // nothing can take a field out of it, so none needs holding
    for (slot = 0; slot < count; ++slot) slots_[slot]->add(PyTuple_GET_ITEM(sample, slot));
  } else {
    for (slot = 0; slot < count; ++slot) slots_[slot]->add(fields[slot].get());
  }
}

bool Packer::is_read_by_key(PyObject* sample) const {
  if (is_mapping(sample)) return true;
  return has_keys_ && Ref(PyObject_CallOneArg(has_keys_.get(), sample)).get() == Py_True;
}

void Packer::add_named_fields(PyObject* sample, std::size_t& slot) {
  if (keys_.get() == Py_None) {
    throw Misfit("a tuple or a list",
                 "a dict; dict samples need named input types, so give those as a dict too");
  }
  Items keys(keys_.get());
  auto present = [sample] { return describe(Ref(PySequence_List(sample)).get()); };
  for (slot = 0; slot < slots_.size(); ++slot) {
    PyObject* field = PyObject_GetItem(sample, keys.data()[slot]);
    if (!field && !PyErr_ExceptionMatches(PyExc_KeyError)) {
      throw Misfit::from_python_error("a field of this name", sample);
    }
    if (!field) {
      PyErr_Clear();
      throw Misfit("a field of this name",
                   message("a sample in which it is missing, with ", present()));
    }
    slots_[slot]->add(Ref(field).get());
  }
  slot = kNoSlot;
  if (rules_.exact_keys && PyObject_Length(sample) != static_cast<Py_ssize_t>(keys.size())) {
    if (PyErr_Occurred()) throw PythonError();
    Ref extra(PySet_New(sample));
    for (std::size_t i = 0; i < keys.size(); ++i) PySet_Discard(extra.get(), keys.data()[i]);
    throw Misfit("only the fields of the first sample", message("also ", describe(extra.get())));
  }
}

}  // namespace paddle_compat::pack
