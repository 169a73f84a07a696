// Arrays that are whole batches already, such as a `map_batch` gives, in one block.
#pragma once

#include "python/ref.h"

#include "core/arguments.h"
#include "pack/columns.h"

namespace paddle_compat::pack {

// Copies a list of arrays and of lists of objects. Gives (block, layout); the layout has
// (offset, dtype, shape) for an array, and a list as it is. With `narrow`, values get 32 bits.
// With `may_share`, an array that nothing but `parts` can change is not copied: the layout has it
// as an Array. After a Misfit, `done` is the number of the part that caused it.
Ref bundle(PyObject* parts, bool narrow, bool may_share, const Columns& allocator,
           std::size_t& done);

// One slot for each part.
Arguments unbundle(PyObject* layout, const Storage& block);

}  // namespace paddle_compat::pack
