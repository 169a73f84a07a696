// The packer and snapshots, both private to the package. Their headers describe them.

%{
#include "pack/containers.h"
#include "pack/packer.h"
#include "pack/snapshot.h"
%}

%constant int MAX_LAZY_ITEMS = paddle_compat::pack::kMaxLazyItems;

namespace paddle_compat::pack {

class Packer {
 public:
  Packer(PyObject* types, PyObject* names, PyObject* rules, PyObject* allocate,
         std::size_t spare_blocks, PyObject* misfit_error, PyObject* notes);

  std::size_t fill(PyObject* iterator, std::size_t limit, std::size_t expected_samples);
  void begin(std::size_t expected_samples);
  std::size_t samples() const;

  Ref freeze(PyObject* sample);
  void thaw(PyObject* frozen_samples);

  Arguments take(std::size_t padded_size);
  Ref seal(std::size_t padded_size);
  Arguments assemble(PyObject* layout, const Storage& host, const Storage& device) const;
  Storage acquire(std::size_t nbytes);

  double reader_seconds() const;
  double packing_seconds() const;
};

Ref snapshot(PyObject* item, PyObject* copy_other);

}  // namespace paddle_compat::pack
