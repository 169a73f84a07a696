// The memory layout of DLPack 1.0 (https://dmlc.github.io/dlpack/latest/c_api.html).
#pragma once

#include <cstdint>

namespace paddle_compat::dlpack {

constexpr std::int32_t kCpu = 1;
constexpr std::int32_t kOpenCl = 4;
constexpr std::uint64_t kReadOnly = 1;
constexpr std::uint64_t kIsCopied = 2;

struct Tensor {
  void* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t ndim;
  std::uint8_t type_code;
  std::uint8_t type_bits;
  std::uint16_t type_lanes;
  std::int64_t* shape;
  std::int64_t* strides;  // in elements; null means C order
  std::uint64_t byte_offset;
};

// A consumer renames the capsule when it takes over the duty to call the deleter.
struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

// What a tensor's class offers, since DLPack 1.3, to describe a tensor without a call into Python.
struct Exchange {
  static constexpr const char* kAttribute = "__dlpack_c_exchange_api__";
  static constexpr const char* kName = "dlpack_exchange_api";

  std::uint32_t major;
  std::uint32_t minor;
  void* earlier_version;
  void* unused_functions[3];
  int (*describe)(void* object, Tensor* tensor);  // may be null; nonzero means a Python error
};

}  // namespace paddle_compat::dlpack
