// The types of value that an Array can hold. A new one is a line in the table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "core/short_float.h"

namespace paddle_compat {

// The numbers are DLPack's.
enum class NumberKind : std::uint8_t { kInt = 0, kUnsigned = 1, kFloat = 2, kBrain = 4, kBool = 6 };

// The name, which is also NumPy's; the C++ type; its kind.
#define PADDLE_COMPAT_DTYPES(ROW)        \
  ROW(bool, bool, kBool)                 \
  ROW(int8, std::int8_t, kInt)           \
  ROW(int16, std::int16_t, kInt)         \
  ROW(int32, std::int32_t, kInt)         \
  ROW(int64, std::int64_t, kInt)         \
  ROW(uint8, std::uint8_t, kUnsigned)    \
  ROW(uint16, std::uint16_t, kUnsigned)  \
  ROW(uint32, std::uint32_t, kUnsigned)  \
  ROW(uint64, std::uint64_t, kUnsigned)  \
  ROW(float16, ShortFloat<5>, kFloat)    \
  ROW(bfloat16, ShortFloat<8>, kBrain)   \
  ROW(float32, float, kFloat)            \
  ROW(float64, double, kFloat)

#define ROW(name, type, kind) k_##name,
enum class DType : std::uint8_t { PADDLE_COMPAT_DTYPES(ROW) };
#undef ROW

struct DTypeInfo {
  DType dtype;
  const char* name;
  NumberKind kind;
  std::size_t size;
};

#define ROW(name, type, kind) {DType::k_##name, #name, NumberKind::kind, sizeof(type)},
inline constexpr DTypeInfo kDTypes[] = {PADDLE_COMPAT_DTYPES(ROW)};
#undef ROW

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<int>(dtype)]; }

// Calls `use` with a value of the dtype's C++ type, to choose a template by.
template <class Use>
void with_type(DType dtype, Use use) {
#define ROW(name, type, kind) \
  case DType::k_##name: return use(type());
  switch (dtype) { PADDLE_COMPAT_DTYPES(ROW) }
#undef ROW
}

constexpr std::optional<DType> dtype_of(NumberKind kind, std::size_t size) {
  for (const DTypeInfo& each : kDTypes) {
    if (each.kind == kind && each.size == size) return each.dtype;
  }
  return std::nullopt;
}

inline std::optional<DType> dtype_named(const std::string& name) {
  for (const DTypeInfo& each : kDTypes) {
    if (name == each.name) return each.dtype;
  }
  return std::nullopt;
}

// What stands in for a dtype where values have at most 32 bits, as in JAX by default.
constexpr DType narrowed(DType dtype) {
  return info(dtype).size == 8 ? *dtype_of(info(dtype).kind, 4) : dtype;
}

}  // namespace paddle_compat
