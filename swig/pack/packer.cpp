#include "pack/packer.h"

#include <stdexcept>

#include "core/errors.h"
#include "pack/block_pool.h"
#include "pack/containers.h"
#include "pack/misfit.h"
#include "python/objects.h"

namespace paddle_compat::pack {

namespace {

constexpr std::size_t kSamplesBetweenSignals = 256;
constexpr std::size_t kNoSlot = SIZE_MAX;

Rules read_rules(PyObject* rules) {
  auto is_set = [rules](const char* name) {
    return Ref::borrow(rules).attr(name).get() == Py_True;
  };
  return {is_set("loose_ids"), is_set("extra_fields"), is_set("frames"), is_set("free_frames"),
          is_set("unique_columns")};
}

SlotType read_type(PyObject* type) {
  int kind = 0;
  int depth = 0;
  Py_ssize_t dim = 0;
  if (!PyArg_ParseTuple(type, "iin", &kind, &depth, &dim)) throw PythonError();
  return {static_cast<SlotKind>(kind), depth, static_cast<std::size_t>(dim)};
}

SlotNames read_names(PyObject* names) {
  if (names == Py_None) return nullptr;
  auto texts = std::make_shared<std::vector<std::string>>();
  Items items(names);
  for (std::size_t i = 0; i < items.size(); ++i) {
    texts->push_back(utf8(Ref(PyObject_Str(items[i].get())).get()));
  }
  return texts;
}

Columns::Allocate allocator(PyObject* allocate, std::size_t spare_blocks) {
  if (allocate == Py_None) {
    return [pool = BlockPool(spare_blocks)](std::size_t nbytes) mutable {
      return pool.acquire(nbytes);
    };
  }
  return [allocate = Ref::borrow(allocate)](std::size_t nbytes) {
    Ref block(PyObject_CallFunction(allocate.get(), "n", static_cast<Py_ssize_t>(nbytes)));
    Storage* storage = unwrap<Storage>(block.get());
    if (!storage || storage->device()) throw TypeError("a block must be Storage on the host");
    return storage->slice(0, nbytes);
  };
}

std::string counted(std::size_t fields) {
  return message(fields, fields == 1 ? " field" : " fields");
}

}  // namespace

Packer::Packer(PyObject* types, PyObject* names, PyObject* rules, PyObject* allocate,
               std::size_t spare_blocks, PyObject* misfit_error, PyObject* notes)
    : rules_(read_rules(rules)),
      keys_(Ref::borrow(names)),
      names_(read_names(names)),
      misfit_error_(Ref::borrow(misfit_error)),
      notes_(rules_.loose_ids ? Ref::borrow(notes) : Ref()),
      columns_(allocator(allocate, spare_blocks)) {
  Items items(types);
  for (std::size_t i = 0; i < items.size(); ++i) {
    slots_.push_back(SlotPacker::create(read_type(items[i].get()), rules_, columns_));
  }
}

void Packer::start(std::size_t expected_samples) {
  samples_ = 0;
  columns_.begin(expected_samples);
  for (auto& slot : slots_) slot->begin();
}

void Packer::begin(std::size_t expected_samples) {
  Use use(*this);
  start(expected_samples);
}

std::size_t Packer::fill(PyObject* iterator, std::size_t limit, std::size_t expected_samples) {
  Use use(*this);
  if (!PyIter_Check(iterator)) throw TypeError("the samples must come from an iterator");
  clock_.start_batch();
  start(expected_samples);
  while (samples_ < limit) {
    PyObject* next = clock_.time_reader([iterator] { return PyIter_Next(iterator); });
    if (!next) {
      if (PyErr_Occurred()) throw PythonError();
      break;
    }
    add_fields(Ref(next).get());
    count_sample();
    // An iterator written in C never looks for Ctrl-C itself.
    if (samples_ % kSamplesBetweenSignals == 0 && PyErr_CheckSignals() < 0) throw PythonError();
  }
  clock_.end_batch(samples_);
  return samples_;
}

void Packer::count_sample() {
  check_limit(++samples_, kMaxExtent, "samples in one batch");
}

void Packer::add_fields(PyObject* sample) {
  std::size_t slot = kNoSlot;
  try {
    if (Items::accepts(sample)) {
      add_listed_fields(sample, slot);
    } else if (is_mapping(sample)) {
      add_named_fields(sample, slot);
    } else {
      Ref fields = is_text(sample) || PyAnySet_Check(sample) ? Ref() : as_list(sample);
      if (!fields) {
        throw Misfit(message("a tuple, list or dict of ", counted(slots_.size())), sample);
      }
      add_listed_fields(fields.get(), slot);
    }
  } catch (const Misfit& misfit) {
    for (auto& each : slots_) {
      if (each->note()) each->note()->clear();
    }
    Ref where = slot == kNoSlot ? Ref::borrow(Py_None) : Ref(PyLong_FromSize_t(slot));
    Ref problem(PyUnicode_DecodeUTF8(misfit.problem.data(), misfit.problem.size(), "replace"));
    Ref error(PyObject_CallFunction(misfit_error_.get(), "OsO", where.get(), misfit.place.c_str(),
                                    problem.get()));
    if (misfit.cause) PyException_SetCause(error.get(), Ref(misfit.cause).release());
    PyErr_SetObject(misfit_error_.get(), error.get());
    throw PythonError();
  }
  if (notes_) hand_over_note();
}

void Packer::add_listed_fields(PyObject* sample, std::size_t& slot) {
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
  if (PyTuple_Check(sample)) {  // nothing can take a field out of it, so none needs holding
    for (slot = 0; slot < count; ++slot) slots_[slot]->add(PyTuple_GET_ITEM(sample, slot));
  } else {
    for (slot = 0; slot < count; ++slot) slots_[slot]->add(fields[slot].get());
  }
}

void Packer::add_named_fields(PyObject* sample, std::size_t& slot) {
  if (keys_.get() == Py_None) {
    throw Misfit("a tuple or a list",
                 "a dict; dict samples need named input types, so give those as a dict too");
  }
  Items keys(keys_.get());
  for (slot = 0; slot < slots_.size(); ++slot) {
    PyObject* field = PyObject_GetItem(sample, keys.data()[slot]);
    if (!field && !PyErr_ExceptionMatches(PyExc_KeyError)) {
      throw Misfit::from_python_error("a field of this name", sample);
    }
    if (!field) {
      PyErr_Clear();
      Ref present(PySequence_List(sample));
      throw Misfit("a field of this name",
                   message("a sample in which it is missing, with ", describe(present.get())));
    }
    slots_[slot]->add(Ref(field).get());
  }
}

void Packer::hand_over_note() {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    const std::string* problem = slots_[slot]->note();
    if (!problem || problem->empty()) continue;
    Ref note(Py_BuildValue("nns", static_cast<Py_ssize_t>(samples_), static_cast<Py_ssize_t>(slot),
                           problem->c_str()));
    if (PyList_Append(std::exchange(notes_, Ref()).get(), note.get()) < 0) throw PythonError();
    return;
  }
}

Storage Packer::finish(std::size_t padded_size) {
  if (!columns_.begun()) throw std::logic_error("no batch was begun");
  std::size_t padding = padded_size > samples_ ? padded_size - samples_ : 0;
  layout_.samples = samples_;
  layout_.shapes.clear();
  for (auto& slot : slots_) {
    if (padding) slot->pad(padding);
    layout_.shapes.push_back(slot->row_shape());
  }
  return columns_.finish(samples_ + padding, layout_.extents);
}

Arguments Packer::take(std::size_t padded_size) {
  Use use(*this);
  Storage block = finish(padded_size);
  return build(layout_, block, block);
}

Arguments Packer::build(const Layout& layout, const Storage& host, const Storage& device) const {
  PackedBlock block{layout.extents, host, device};
  std::vector<Slot> slots;
  slots.reserve(slots_.size());
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    slots.push_back(slots_[i]->assemble(block, layout.shapes[i]));
  }
  // Without padding the count follows the slots, also when the user replaces them.
  bool padded = !slots.empty() && slots[0].samples() != layout.samples;
  return Arguments(std::move(slots), names_, padded ? std::optional(layout.samples) : std::nullopt);
}

}  // namespace paddle_compat::pack
