// The orders that a seed gives. They are public behaviour: change nothing that would alter them.
#pragma once

#include "python/ref.h"

#include <cstddef>

namespace paddle_compat::pack {

// An int64 array of the places `first`, `first + step`, ... of a permutation of `range(size)`,
// `count` in all. The permutation depends only on `size` and on `key`, an integer below 2^63.
Ref permuted(std::size_t key, std::size_t size, std::size_t first, std::size_t step,
             std::size_t count);

// `SeedSequence(int.from_bytes(key, "big")).generate_state(4, np.uint64)`, twenty times as fast.
// The first byte of `key` is not 0.
Ref seed_words(PyObject* key);

// `int(draw() * size)`, where `draw` gives a float from 0 to 1.
std::size_t drawn_place(PyObject* draw, std::size_t size);

// Reorders a list into the order in which `stages.emptied` would give its items.
void shuffle_list(PyObject* list, PyObject* draw);

}  // namespace paddle_compat::pack
