#include "pack/orders.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/errors.h"
#include "pack/containers.h"
#include "python/views.h"

namespace paddle_compat::pack {

namespace {

// A cipher mixes few bits badly, and a table of this many places costs next to nothing.
constexpr std::size_t kLargestTable = 1 << 16;
constexpr int kRounds = 8;

// SplitMix64's output function.
std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

std::uint64_t next_number(std::uint64_t& state) { return mixed(state += 0x9e3779b97f4a7c15); }

// Fisher and Yates's shuffle.
std::vector<std::uint32_t> shuffled_table(std::uint64_t state, std::size_t size) {
  std::vector<std::uint32_t> table(size);
  std::iota(table.begin(), table.end(), 0);
  for (std::size_t left = size; left > 1; --left) {
    std::swap(table[left - 1], table[(next_number(state) >> 17) * left >> 47]);
  }
  return table;
}

// A Feistel network permutes the numbers of as many bits as `size` needs. Applied again until
// the result is below `size`, it permutes `range(size)`, and needs no memory.
class Cipher {
 public:
  Cipher(std::uint64_t state, std::size_t size) : size_(size) {
    int bits = 64 - __builtin_clzll(size - 1);
    low_bits_ = bits / 2;
    high_bits_ = bits - low_bits_;
    for (std::uint64_t& key : keys_) key = next_number(state);
  }

  std::uint64_t operator[](std::uint64_t number) const {
    do {
      std::uint64_t high = number >> low_bits_, low = number ^ high << low_bits_;
      for (int round = 0; round < kRounds; round += 2) {
        high ^= mixed(low + keys_[round]) >> (64 - high_bits_);
        low ^= mixed(high + keys_[round + 1]) >> (64 - low_bits_);
      }
      number = high << low_bits_ | low;
    } while (number >= size_);
    return number;
  }

 private:
  std::size_t size_;
  int low_bits_;
  int high_bits_;
  std::uint64_t keys_[kRounds];
};

// The hash of NumPy's SeedSequence, whose multiplier moves on with every use.
struct Hash {
  std::uint32_t multiplier, step;

  std::uint32_t operator()(std::uint32_t word) {
    word ^= multiplier;
    word *= multiplier *= step;
    return word ^ word >> 16;
  }
};

void stir(std::uint32_t& word, std::uint32_t other) {
  word = 0xca01f9dd * word - 0x4973f715 * other;
  word ^= word >> 16;
}

}  // namespace

Ref permuted(std::size_t key, std::size_t size, std::size_t first, std::size_t step,
             std::size_t count) {
  if (count && (first >= size || !step || count - 1 > (size - 1 - first) / step)) {
    throw RangeError(message("a permutation of ", size, " has no such places"));
  }
  auto length = static_cast<npy_intp>(count);
  Ref array(PyArray_SimpleNew(1, &length, NPY_INT64));
  auto* numbers = static_cast<std::int64_t*>(PyArray_DATA(raw(array)));
  auto read = [=](const auto& permutation) {
    for (std::size_t i = 0; i < count; ++i) numbers[i] = permutation[first + i * step];
  };
  size <= kLargestTable ? read(shuffled_table(key, size)) : read(Cipher(key, size));
  return array;
}

Ref seed_words(PyObject* key) {
  constexpr std::size_t kPool = 4;
  char* bytes = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(key, &bytes, &size) < 0) throw PythonError();
  std::vector<std::uint32_t> words(std::max<std::size_t>((size + 3) / 4, kPool));
  for (Py_ssize_t i = 0; i < size; ++i) {
    words[i / 4] |= std::uint32_t{static_cast<std::uint8_t>(bytes[size - 1 - i])} << i % 4 * 8;
  }
  Hash in{0x43b0d7e5, 0x931e8875}, out{0x8b51f9dd, 0x58f38ded};
  for (std::size_t i = 0; i < kPool; ++i) words[i] = in(words[i]);
  for (std::size_t from = 0; from < words.size(); ++from) {
    for (std::size_t to = 0; to < kPool; ++to) {
      if (to != from) stir(words[to], in(words[from]));
    }
  }
  npy_intp length = 4;
  Ref array(PyArray_SimpleNew(1, &length, NPY_UINT64));
  for (std::size_t i = 0; i < 4; ++i) {
    std::uint64_t low = out(words[2 * i % kPool]), high = out(words[(2 * i + 1) % kPool]);
    static_cast<std::uint64_t*>(PyArray_DATA(raw(array)))[i] = high << 32 | low;
  }
  return array;
}

std::size_t drawn_place(PyObject* draw, std::size_t size) {
  double fraction = PyFloat_AsDouble(Ref(PyObject_CallNoArgs(draw)).get());
  if (!(fraction >= 0 && fraction < 1)) throw ValueError("a draw must lie from 0 to 1");
  return std::min(static_cast<std::size_t>(fraction * size), size - 1);
}

void shuffle_list(PyObject* list, PyObject* draw) {
  if (!PyList_Check(list)) throw TypeError("only a list can be shuffled");
  Items items(list);
  for (std::size_t left = items.size(); left > 0; --left) {
    std::size_t place = drawn_place(draw, left);
    items.check_unchanged();
    std::swap(PySequence_Fast_ITEMS(list)[place], PySequence_Fast_ITEMS(list)[left - 1]);
  }
  PyList_Reverse(list);
}

}  // namespace paddle_compat::pack
