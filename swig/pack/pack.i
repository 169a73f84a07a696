// The packer and what serves it, all private to the package. Their headers describe them.

%{
#include "pack/bundle.h"
#include "pack/fetch.h"
#include "pack/orders.h"
#include "pack/packer.h"
#include "pack/snapshot.h"
#include "pack/values.h"
%}

%constant int MAX_LAZY_ITEMS = paddle_compat::kMaxLazyItems;

namespace paddle_compat::pack {

class Packer {
 public:
  Packer(PyObject* description, PyObject* allocate, std::size_t spare_blocks);

  std::size_t fill(PyObject* iterator, std::size_t limit, std::size_t expected_samples);
  void begin(std::size_t expected_samples);
  std::size_t samples() const;

  void gather(PyObject* columns, PyObject* rows);

  Ref freeze(PyObject* sample, std::size_t position);
  void thaw(PyObject* frozen_samples);
  Ref lengths(PyObject* frozen_samples, std::size_t slot);
  std::size_t shuffle(PyObject* iterator, std::size_t position, std::size_t limit,
                      PyObject* buffer, std::size_t size, PyObject* draw, PyObject* out);

  Arguments take(std::size_t padded_size);
  Ref seal(std::size_t padded_size);
  Arguments assemble(PyObject* layout, const Storage& host, const Storage& device) const;
  Ref bundle(PyObject* parts, bool narrow, bool may_share);
  Storage acquire(std::size_t nbytes);

  double reader_seconds() const;
  double packing_seconds() const;
};

Arguments unbundle(PyObject* layout, const Storage& block);
Ref value_bytes(PyObject* number, PyObject* dtype);
Ref permuted(std::size_t key, std::size_t size, std::size_t first, std::size_t step,
             std::size_t count);
Ref seed_words(PyObject* key);
Ref fetch(PyObject* items, PyObject* indices);
void shuffle_list(PyObject* list, PyObject* draw);
Ref snapshot(PyObject* item, PyObject* copy_other);

}  // namespace paddle_compat::pack
