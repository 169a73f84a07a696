// A range of bytes in a reference-counted block, on the host or on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/device.h"

namespace paddle_compat {

// Keeps a block's memory alive; its deleter frees the memory or returns it to a pool.
using Owner = std::shared_ptr<void>;

// Copies and slices of a Storage share its block, so no view outlives its memory.
class Storage {
 public:
  Storage() = default;  // no bytes, on the host
  // On the host, `handle + offset` is the address.
  Storage(Device* device, std::uintptr_t handle, std::size_t offset, std::size_t nbytes,
          Owner owner, std::optional<Storage> host_copy = std::nullopt);

  static Storage on_host(void* address, std::size_t nbytes, Owner owner);
  static Storage allocate(Device* device, std::size_t nbytes);  // uninitialised
  static Storage zeros(Device* device, std::size_t nbytes);

  Device* device() const;
  std::uintptr_t handle() const;
  Owner owner() const;
  std::size_t offset() const { return offset_; }
  std::size_t nbytes() const { return nbytes_; }

  // Host storage only.
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(handle() + offset_);
  }

  Storage slice(std::size_t offset, std::size_t nbytes) const;

  // A mirror of device bytes on the host, which spares a read-back. It must not be written.
  std::optional<Storage> host_copy() const;
  // For whoever changes the block, or lets others change it.
  void drop_host_copy() const;

  void read(void* target) const;
  void write(const void* source) const;
  void copy_from(const Storage& source) const;  // of the same size, on any device

  Storage clone(Device* device) const;
  // This storage if it is on `device` already, else a copy there.
  Storage to(Device* device) const;
  // As `to`, for host bytes that nobody else holds: they stay on as the result's host copy.
  Storage mirrored_on(Device* device) const;
  // The same bytes on the host, for reading: this storage, its host copy, or a read-back.
  Storage readable() const;

 private:
  struct Block;

  bool overlaps(const Storage& other) const;

  std::shared_ptr<Block> block_;
  std::size_t offset_ = 0;
  std::size_t nbytes_ = 0;
};

}  // namespace paddle_compat
