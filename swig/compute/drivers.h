// The CPU's loops around the kernels' scalar maths, compiled once for each instruction set.
#pragma once

#include <algorithm>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "compute/registry.h"
#include "compute/vector_math.h"

#define BLOCKED HELPER void
#define ROWS Index first, Index last, MAYBE_UNUSED Index cols

namespace paddle_compat::compute {

// Long columns are added up in pieces of this length, which keeps their rounding error small.
constexpr Index kSumPiece = 512;
// In a row shorter than this, folding the lanes of a vector costs more than the vector saves.
constexpr Index kNarrowRow = 24;

// Starts to load values into the cache, for reads that jump too far for the hardware to predict.
HELPER void prefetch(const float* values, Index count) {
  for (Index i = 0; i < count; i += 16) __builtin_prefetch(values + i, 0, 2);
}

// Adds the cells of some rows to `out`, column by column.
template <auto cell, class... Args>
HELPER void add_rows(const Tile& tile, Index first_row, Index last_row, float* out, Args... args) {
  constexpr Index kWidth = 512;
  for (Index left = tile.first_col; left < tile.last_col; left += kWidth) {
    const Index width = std::min(kWidth, tile.last_col - left);
    for (Index top = first_row; top < last_row; top += kSumPiece) {
      const Index bottom = std::min(top + kSumPiece, last_row);
      float sums[kWidth];
#pragma omp simd
      for (Index i = 0; i < width; ++i) sums[i] = cell(top, left + i, tile.cols, args...);
      for (Index row = top + 1; row < bottom; ++row) {
#pragma omp simd
        for (Index i = 0; i < width; ++i) sums[i] += cell(row, left + i, tile.cols, args...);
      }
#pragma omp simd
      for (Index i = 0; i < width; ++i) out[left + i] += sums[i];
    }
  }
}

// A driver is the loop for one kind of kernel. Its `run` takes the driver's own parameters, such as
// `out`, and then the kernel's, whose types it reads from the kernel's function.
#define DRIVER(Name)                          \
  template <auto cell, class = decltype(cell)> \
  struct Name;                                \
  template <auto cell, class Result, class... Args> \
  struct Name<cell, Result (*)(Index, Index, Index, Args...)>

DRIVER(Map) {
  static constexpr Split split = Split::Either;
  HELPER void run(Tile tile, Args... args) {
    for (Index row = tile.first_row; row < tile.last_row; ++row) {
#pragma omp simd
      for (Index col = tile.first_col; col < tile.last_col; ++col) {
        cell(row, col, tile.cols, args...);
      }
    }
  }
};

DRIVER(Blocked) {
  static constexpr Split split = Split::Rows;
  HELPER void run(Tile tile, Args... args) {
    if (tile.cols > 0) cell(tile.first_row, tile.last_row, tile.cols, args...);
  }
};

DRIVER(RowSum) {
  static constexpr Split split = Split::Rows;
  HELPER void run(Tile tile, float* out, Args... args) {
    for (Index row = tile.first_row; row < tile.last_row; ++row) {
      double sum = 0.0;  // a row may be a whole parameter, and floats would lose its last digits
      if (tile.cols < kNarrowRow) {
        for (Index col = 0; col < tile.cols; ++col) sum += cell(row, col, tile.cols, args...);
      } else {
#pragma omp simd reduction(+ : sum)
        for (Index col = 0; col < tile.cols; ++col) sum += cell(row, col, tile.cols, args...);
      }
      out[row] = static_cast<float>(sum);
    }
  }
};

DRIVER(RowMax) {
  static constexpr Split split = Split::Rows;
  HELPER float larger(float value, float largest) { return value > largest ? value : largest; }
  HELPER void run(Tile tile, float* out, Args... args) {
    for (Index row = tile.first_row; row < tile.last_row; ++row) {
      float largest = -INFINITY;
      if (tile.cols < kNarrowRow) {
        for (Index col = 0; col < tile.cols; ++col) {
          largest = larger(cell(row, col, tile.cols, args...), largest);
        }
      } else {
#pragma omp simd reduction(max : largest)
        for (Index col = 0; col < tile.cols; ++col) {
          largest = larger(cell(row, col, tile.cols, args...), largest);
        }
      }
      out[row] = largest;
    }
  }
};

DRIVER(ColumnSum) {
  static constexpr Split split = Split::Columns;
  HELPER void run(Tile tile, float* out, Args... args) {
    add_rows<cell>(tile, tile.first_row, tile.last_row, out, args...);
  }
};

DRIVER(SegmentSum) {
  static constexpr Split split = Split::Either;
  HELPER void run(Tile tile, float* out, const int* starts, const int* targets, Args... args) {
    for (Index segment = tile.first_row; segment < tile.last_row; ++segment) {
      const Index target = targets ? targets[segment] : segment;
      add_rows<cell>(tile, starts[segment], starts[segment + 1], out + target * tile.cols, args...);
    }
  }
};

#undef DRIVER

template <class T>
constexpr Type type_of() {
  using Pointee = std::remove_const_t<std::remove_pointer_t<T>>;
  if (std::is_pointer_v<T>) return std::is_same_v<Pointee, float> ? Type::Floats : Type::Ints;
  if (std::is_same_v<T, float>) return Type::Float;
  if (std::is_same_v<T, int>) return Type::Int;
  return std::is_same_v<T, Bits> ? Type::Bits : Type::Index;
}

template <class T>
HELPER T unpack(const Argument& argument) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(argument.pointer);
  } else if constexpr (std::is_same_v<T, float>) {
    return argument.real;
  } else {
    return static_cast<T>(argument.integer);
  }
}

// Constructing one puts a kernel in the table.
template <class Driver, class = decltype(&Driver::run)>
struct Registered;

template <class Driver, class... Args>
struct Registered<Driver, void (*)(Tile, Args...)> {
  explicit Registered(const char* name) {
#if defined(__x86_64__)
    kernels()[name] = {{type_of<Args>()...}, Driver::split, {baseline, avx2, avx512}};
#else
    kernels()[name] = {{type_of<Args>()...}, Driver::split, {baseline, baseline, baseline}};
#endif
  }

 private:
  using Positions = std::index_sequence_for<Args...>;

  template <size_t... position>
  HELPER void run(const Tile& tile, const Argument* arguments, std::index_sequence<position...>) {
    Driver::run(tile, unpack<Args>(arguments[position])...);
  }

  static void baseline(const Tile& tile, const Argument* arguments) {
    run(tile, arguments, Positions{});
  }

#if defined(__x86_64__)
  __attribute__((target("avx2,fma"))) static void avx2(const Tile& tile, const Argument* arguments) {
    run(tile, arguments, Positions{});
  }

  __attribute__((target("avx2,fma,avx512f,avx512vl,avx512dq,avx512bw"))) static void avx512(
      const Tile& tile, const Argument* arguments) {
    run(tile, arguments, Positions{});
  }
#endif
};

}  // namespace paddle_compat::compute
