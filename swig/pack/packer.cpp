#include "pack/packer.h"

#include <algorithm>
#include <stdexcept>

#include "core/errors.h"
#include "pack/block_pool.h"
#include "pack/bundle.h"
#include "pack/bytes.h"
#include "pack/containers.h"
#include "pack/misfit.h"
#include "python/dtypes.h"
#include "python/objects.h"

namespace paddle_compat::pack {

namespace {

constexpr std::size_t kSamplesBetweenSignals = 256;

Rules read_rules(PyObject* rules) {
  auto is_set = [rules](const char* name) {
    return Ref::borrow(rules).attr(name).get() == Py_True;
  };
  return {is_set("loose_ids"),      is_set("extra_fields"), is_set("frames"), is_set("free_frames"),
          is_set("unique_columns"), is_set("exact_keys"),   is_set("plain"),  is_set("narrow"),
          is_set("valid"),          is_set("budgeted")};
}

// (kind, depth, dim), and for an array also (dtype, step, pad, multiple, has mask, has offsets).
SlotType read_type(PyObject* tuple) {
  int kind = 0, depth = 0, has_mask = 0, has_offsets = 0;
  Py_ssize_t dim = 0, multiple = 1;
  PyObject *dtype = nullptr, *step = nullptr, *pad = nullptr;
  if (!PyArg_ParseTuple(tuple, "iin|OOSnpp", &kind, &depth, &dim, &dtype, &step, &pad, &multiple,
                        &has_mask, &has_offsets)) {
    throw PythonError();
  }
  SlotType type{};
  type.kind = static_cast<SlotKind>(kind);
  type.depth = depth;
  type.dim = dim;
  if (!pad) return type;
  type.dtype = dtype_from(dtype);
  for (std::size_t extent : shape_from(step)) {
    type.step.extents[check_limit(type.step.rank++, Shape::kMaxRank - 1, "dimensions")] = extent;
  }
  BytesReader(pad).read(reinterpret_cast<char*>(&type.pad), info(type.dtype).size);
  type.multiple = multiple;
  type.has_mask = has_mask;
  type.has_offsets = has_offsets;
  return type;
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

}  // namespace

Packer::Packer(PyObject* description, PyObject* allocate, std::size_t spare_blocks)
    : columns_(allocator(allocate, spare_blocks)) {
  Ref given = Ref::borrow(description);
  rules_ = read_rules(given.attr("rules").get());
  keys_ = given.attr("keys");
  names_ = read_names(given.attr("slot_names").get());
  misfit_error_ = given.attr("misfit_error");
  places_in_ = given.attr("places_in");
  if (rules_.loose_ids) notes_ = given.attr("notes");
  if (Ref flatten = given.attr("flatten"); flatten.get() != Py_None) flatten_ = flatten;
  if (Ref has_keys = given.attr("has_keys"); has_keys.get() != Py_None) has_keys_ = has_keys;
  Ref types = given.attr("types");
  Items items(types.get());
  for (std::size_t i = 0; i < items.size(); ++i) {
    SlotType type = read_type(items[i].get());
    slots_.push_back(SlotPacker::create(type, rules_, columns_));
    if (Ref* list = slots_.back()->objects()) object_lists_.push_back(list);
    if (rules_.frames && type.kind == SlotKind::kDense) framed_slots_.push_back(i);
  }
  if (rules_.valid) valid_ = columns_.add(1, 1, Columns::kDerived);
}

void Packer::start(std::size_t expected_samples) {
  samples_ = 0;
  columns_.begin(in_units(expected_samples));
  for (auto& slot : slots_) slot->begin();
}

void Packer::begin(std::size_t expected_samples) {
  Use use(*this);
  start(expected_samples);
}

std::size_t Packer::fill(PyObject* iterator, std::size_t limit, std::size_t expected_samples) {
  Use use(*this);
  clock_.start_batch();
  start(expected_samples);
  while (samples_ < limit) {
    Ref sample = clock_.time_reader([&] { return next_sample(iterator, samples_); });
    if (!sample) break;
    add_fields(sample.get());
    count_sample();
  }
  clock_.end_batch(samples_);
  return samples_;
}

Ref Packer::next_sample(PyObject* iterator, std::size_t count) {
  if (!count && !PyIter_Check(iterator)) throw TypeError("the samples must come from an iterator");
  // An iterator written in C never looks for Ctrl-C itself.
  if ((count + 1) % kSamplesBetweenSignals == 0 && PyErr_CheckSignals() < 0) throw PythonError();
  PyObject* next = PyIter_Next(iterator);
  return next || PyErr_Occurred() ? Ref(next) : Ref();
}

void Packer::count_sample() {
  check_limit(++samples_, kMaxExtent, "samples in one batch");
}

void Packer::raise(const Misfit& misfit, std::size_t slot) {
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
  layout_.rows = samples_ + padding;
  layout_.shapes.clear();
  for (auto& slot : slots_) {
    if (padding) slot->pad(padding);
    slot->finish(layout_.rows);
    layout_.shapes.push_back(slot->row_shape());
  }
  if (rules_.valid) {
    std::fill_n(std::fill_n(columns_.extend<bool>(valid_, layout_.rows), samples_, true), padding,
                false);
  }
  return columns_.finish(in_units(layout_.rows), layout_.extents);
}

Ref Packer::take_objects() {
  Ref lists(PyTuple_New(object_lists_.size()));
  for (std::size_t i = 0; i < object_lists_.size(); ++i) {
    PyTuple_SET_ITEM(lists.get(), i, object_lists_[i]->release());
  }
  return lists;
}

Arguments Packer::take(std::size_t padded_size) {
  Use use(*this);
  Storage block = finish(padded_size);
  return build(layout_, take_objects().get(), block, block);
}

Ref Packer::seal(std::size_t padded_size) {
  Use use(*this);
  Ref block = wrap(finish(padded_size));
  BytesWriter layout(2 * sizeof(std::size_t) + columns_.count() * sizeof(Extent) +
                     slots_.size() * sizeof(RowShape));
  layout.write(&layout_.samples, 1);
  layout.write(&layout_.rows, 1);
  layout.write(layout_.extents.data(), columns_.count());
  layout.write(layout_.shapes.data(), slots_.size());
  return Ref(Py_BuildValue("O(OO)", block.get(), layout.bytes().get(), take_objects().get()));
}

Arguments Packer::assemble(PyObject* sealed, const Storage& host, const Storage& device) const {
  PyObject *bytes, *objects;
  if (!PyArg_ParseTuple(sealed, "OO", &bytes, &objects)) throw PythonError();
  BytesReader reader(bytes);
  Layout layout;
  layout.samples = reader.read<std::size_t>();
  layout.rows = reader.read<std::size_t>();
  layout.extents.resize(columns_.count());
  layout.shapes.resize(slots_.size());
  reader.read(layout.extents.data(), columns_.count());
  reader.read(layout.shapes.data(), slots_.size());
  return build(layout, objects, host, device);
}

Arguments Packer::build(const Layout& layout, PyObject* objects, const Storage& host,
                        const Storage& device) const {
  PackedBlock block{layout.extents, host, device, layout.rows, objects};
  std::vector<Slot> slots;
  slots.reserve(slots_.size());
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    slots_[i]->assemble(block, layout.shapes[i], slots);
  }
  if (rules_.valid) block.add_array(slots, valid_, DType::k_bool, {layout.rows});
  // Without padding the count follows the slots, also when the user replaces them.
  bool padded = !slots.empty() && slots[0].samples() != layout.samples;
  return Arguments(std::move(slots), names_, padded ? std::optional(layout.samples) : std::nullopt);
}

Ref Packer::bundle(PyObject* parts, bool narrow, bool may_share) {
  std::size_t done = 0;
  try {
    return pack::bundle(parts, narrow, may_share, columns_, done);
  } catch (const Misfit& misfit) {
    raise(misfit, done);
  }
}

}  // namespace paddle_compat::pack
