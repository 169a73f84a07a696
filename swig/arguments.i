%{
namespace paddle_compat {

// For the planner, which asks in every call: None, unless each slot holds only dense values or only
// ids. Then bytes that are equal for batches of the same shape, and each slot's storage.
static Ref fixed_slots(const Arguments& arguments) {
  std::vector<std::size_t> shape;
  std::vector<Storage> storages;
  for (const Slot& slot : arguments.slots()) {
    const bool is_dense = slot.value && !slot.value->is_sparse() && !slot.ids;
    const bool has_more = slot.grad || slot.sequence_starts || slot.sub_sequence_starts;
    if (has_more || !(is_dense || (slot.ids && !slot.value))) return none();
    const std::size_t width = is_dense ? slot.value->width() + 1 : 0;
    shape.insert(shape.end(), {slot.rows(), width, slot.frame_height, slot.frame_width});
    storages.push_back(is_dense ? slot.value->storage() : slot.ids->storage());
  }
  const Ref wrapped(PyTuple_New(storages.size()));
  for (std::size_t index = 0; index < storages.size(); ++index) {
    PyTuple_SET_ITEM(wrapped.get(), index, wrap(storages[index]).release());
  }
  const Ref bytes(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(shape.data()),
                                            shape.size() * sizeof(std::size_t)));
  return Ref(PyTuple_Pack(2, bytes.get(), wrapped.get()));
}

}  // namespace paddle_compat
%}

%container(Arguments)
%feature("python:nb_bool") paddle_compat::Arguments "always_true";
%feature("python:sq_contains") paddle_compat::Arguments "has_slot_named";
%property(Arguments, num_samples, "How many samples the batch holds, not counting padding.",
          to_python(object->num_samples()))
%property(Arguments, names, "The names of the slots, if their input types came as a dict.",
          names_of(*object))
%property(Arguments, _is_legacy, "", Ref(PyBool_FromLong(object->is_legacy())))
%property(Arguments, _fixed_slots, "", fixed_slots(*object))
%property(Arguments, _stated_num_samples, "",
          object->stated_num_samples() ? to_python(object->num_samples()) : none())

// A part is shared with the slot, not copied, and is None until it is set.
%define %part_getter(NAME, MEMBER, WHAT)
  %feature("docstring") getSlot##NAME "getSlot" #NAME "($self, idx)\n--\n\n"
      "The " WHAT " of a slot, sharing its memory; None if it was never set.";
  Ref getSlot##NAME(PyObject* idx) {
    return wrap_or_none($self->slot(slot_from(*$self, idx)).MEMBER);
  }
%enddef

%define %part(NAME, MEMBER, CLASS, PARAMETER, WHAT)
  %part_getter(NAME, MEMBER, WHAT)
  %feature("docstring") setSlot##NAME "setSlot" #NAME "($self, idx, " #PARAMETER ")\n--\n\n"
      "Set the " WHAT " of a slot, sharing the memory.";
  void setSlot##NAME(PyObject* idx, const CLASS& PARAMETER) {
    $self->set(slot_from(*$self, idx), &Slot::MEMBER, std::optional(PARAMETER));
  }
%enddef

%define %host_part(NAME, MEMBER, WHAT)
  %part_getter(NAME, MEMBER, WHAT)
  %feature("docstring") setSlot##NAME "setSlot" #NAME "($self, idx, vec)\n--\n\n"
      "Set the " WHAT " of a slot. A CPU vector is shared; a GPU's is copied to the CPU.";
  void setSlot##NAME(PyObject* idx, const IVector& vec) {
    $self->set_on_host(slot_from(*$self, idx), &Slot::MEMBER, vec);
  }
%enddef

%define %frame(NAME, MEMBER, PARAMETER, WHAT)
  %feature("docstring") getSlot##NAME "getSlot" #NAME "($self, idx=0)\n--\n\n"
      "The " WHAT " of a slot's images; 0 if it was never set.";
  std::size_t getSlot##NAME(PyObject* idx = nullptr) {
    return $self->slot(slot_from(*$self, idx)).MEMBER;
  }

  %feature("docstring") setSlot##NAME "setSlot" #NAME "($self, idx, " #PARAMETER ")\n--\n\n"
      "Set the " WHAT " of a slot's images.";
  void setSlot##NAME(PyObject* idx, std::size_t PARAMETER) {
    $self->set(slot_from(*$self, idx), &Slot::MEMBER, check_limit(PARAMETER, kMaxExtent, "pixels"));
  }
%enddef

namespace paddle_compat {

%feature("docstring") Arguments "A batch: one slot for each input or output of a network.

Iteration, `args[i]` and `args[name]` give each slot's Matrix, its IVector of ids, its Array, or
its list of objects. Wherever a method takes the number of a slot, it also takes its name.";
class Arguments {
 public:
  %feature("docstring") size "getSlotNum($self)\n--\n\nThe number of slots.";
  %rename(getSlotNum) size;
  std::size_t size() const;

  %feature("docstring") resize "resize($self, slotNum)\n--\n\n"
      "Drop the last slots, or add empty ones.";
  void resize(std::size_t slotNum);

  %feature("docstring") sum "sum($self)\n--\n\nThe sum of the value matrices of all the slots.";
  double sum() const;

  %extend {
    %feature("docstring") createArguments "createArguments(slotNum)\n--\n\n`slotNum` empty slots.";
    static Arguments createArguments(std::size_t slotNum) { return Arguments(slotNum); }

    %feature("docstring") getBatchSize "getBatchSize($self, idx=0)\n--\n\n"
        "The number of rows in a slot. For sequences that is all their steps.";
    std::size_t getBatchSize(PyObject* idx = nullptr) {
      return $self->slot(slot_from(*$self, idx)).rows();
    }

    %part(Value, value, Matrix, mat, "value matrix")
    %part(Grad, grad, Matrix, mat, "gradient matrix")
    %part(In, in, Matrix, mat, "auxiliary matrix")
    %part(Ids, ids, IVector, vec, "ids")
    %host_part(SequenceStartPositions, sequence_starts, "sequence start positions")
    %host_part(SubSequenceStartPositions, sub_sequence_starts, "sub-sequence start positions")
    %host_part(SequenceDim, sequence_dims, "sequence dimensions")
    %frame(FrameHeight, frame_height, h, "height")
    %frame(FrameWidth, frame_width, w, "width")

    // `part` is an Array, or a list of objects.
    void _set_payload(std::int64_t idx, PyObject* part) {
      if (PyList_Check(part)) return $self->set(idx, &Slot::objects, python_owner(part));
      $self->set(idx, &Slot::array, std::optional(expect<Array>(part, "part")));
    }

    Arguments _selected(PyObject* indices) { return $self->selected(shape_from(indices)); }

    Ref _viewed() { return viewed_payloads(*$self); }

    void _label(PyObject* names, PyObject* num_samples) {
      $self->replace(labelled(*$self, names, num_samples));
    }

    void _replace(const Arguments& other) { $self->replace(other); }
  }
};

}  // namespace paddle_compat
