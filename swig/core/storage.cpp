#include "core/storage.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/errors.h"
#include "core/long_call.h"

namespace paddle_compat {

struct Storage::Block {
  Device* device;
  std::uintptr_t handle;
  Owner owner;
  std::optional<Storage> host_copy;
  std::size_t host_copy_offset;  // where in the block the mirrored range starts
  unsigned forks_before;
};

namespace {

constexpr std::size_t kAlignment = 64;

// A host copy may be pinned memory, which a GPU driver does not carry into a forked child.
unsigned forks = 0;
[[maybe_unused]] const int kCountsForks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

// calloc gets zero pages from the system without touching them, which no aligned allocator does.
Storage allocate_on_host(std::size_t nbytes, bool zeroed) {
  void* memory = nullptr;
  if (nbytes <= SIZE_MAX - kAlignment) {
    memory = zeroed ? std::calloc(nbytes + kAlignment, 1) : std::malloc(nbytes + kAlignment);
  }
  if (!memory) throw MemoryError(message("cannot allocate ", nbytes, " bytes on the host"));
  Owner owner(memory, std::free);
  auto start = (reinterpret_cast<std::uintptr_t>(memory) + kAlignment) & ~(kAlignment - 1);
  return Storage(nullptr, start, 0, nbytes, std::move(owner));
}

void move_bytes(void* target, const void* source, std::size_t nbytes) {
  run_over_bytes(nbytes, [=] { std::memmove(target, source, nbytes); });
}

}  // namespace

Storage::Storage(Device* device, std::uintptr_t handle, std::size_t offset, std::size_t nbytes,
                 Owner owner, std::optional<Storage> host_copy)
    : offset_(offset), nbytes_(nbytes) {
  if (host_copy && (!device || host_copy->device() || host_copy->nbytes() < nbytes)) {
    throw ValueError("a host copy must lie on the host and cover the device storage it mirrors");
  }
  block_ = std::make_shared<Block>(
      Block{device, handle, std::move(owner), std::move(host_copy), offset, forks});
}

Storage Storage::on_host(void* address, std::size_t nbytes, Owner owner) {
  return Storage(nullptr, reinterpret_cast<std::uintptr_t>(address), 0, nbytes, std::move(owner));
}

Storage Storage::allocate(Device* device, std::size_t nbytes) {
  return device ? device->allocate(nbytes) : allocate_on_host(nbytes, false);
}

Storage Storage::zeros(Device* device, std::size_t nbytes) {
  if (!device) return allocate_on_host(nbytes, true);
  Storage storage = device->allocate(nbytes);
  if (nbytes) device->zero(storage);
  return storage;
}

Device* Storage::device() const { return block_ ? block_->device : nullptr; }

std::uintptr_t Storage::handle() const { return block_ ? block_->handle : 0; }

Owner Storage::owner() const { return block_ ? block_->owner : nullptr; }

Storage Storage::slice(std::size_t offset, std::size_t nbytes) const {
  if (offset > nbytes_ || nbytes > nbytes_ - offset) {
    throw RangeError(
        message(nbytes, " bytes at offset ", offset, " lie outside a storage of ", nbytes_));
  }
  Storage part = *this;
  part.offset_ += offset;
  part.nbytes_ = nbytes;
  return part;
}

std::optional<Storage> Storage::host_copy() const {
  if (!block_ || !block_->host_copy || block_->forks_before != forks) return std::nullopt;
  return block_->host_copy->slice(offset_ - block_->host_copy_offset, nbytes_);
}

void Storage::drop_host_copy() const {
  // The old owner is released last, since that may let another thread in.
  if (block_) std::exchange(block_->host_copy, std::nullopt);
}

void Storage::read(void* target) const {
  if (!nbytes_) return;
  if (!device()) {
    move_bytes(target, data<void>(), nbytes_);
  } else if (auto mirror = host_copy()) {
    mirror->read(target);
  } else {
    device()->read(*this, target);
  }
}

void Storage::write(const void* source) const {
  if (!nbytes_) return;
  if (device()) {
    drop_host_copy();
    device()->write(*this, source);
  } else {
    move_bytes(data<void>(), source, nbytes_);
  }
}

bool Storage::overlaps(const Storage& other) const {
  // Two imports of one CUDA array may split an address differently into handle and offset. Where
  // handles are not addresses, a false alarm only costs a copy.
  std::uintptr_t start = handle() + offset_;
  std::uintptr_t other_start = other.handle() + other.offset_;
  return start < other_start + other.nbytes_ && other_start < start + nbytes_;
}

void Storage::copy_from(const Storage& source) const {
  if (source.nbytes_ != nbytes_) {
    throw RangeError(message("cannot copy ", source.nbytes_, " bytes to a storage of ", nbytes_));
  }
  if (!nbytes_) return;
  if (!device()) {
    source.read(data<void>());
  } else if (source.device() != device()) {
    write(source.readable().data<void>());
  } else {
    drop_host_copy();
    if (overlaps(source)) {
      Storage detour = device()->allocate(nbytes_);
      device()->copy(detour, source);
      device()->copy(*this, detour);
    } else {
      device()->copy(*this, source);
    }
  }
}

Storage Storage::clone(Device* target) const {
  Storage copy = allocate(target, nbytes_);
  copy.copy_from(*this);
  return copy;
}

Storage Storage::to(Device* target) const { return target == device() ? *this : clone(target); }

Storage Storage::mirrored_on(Device* target) const {
  if (device() || !target) return to(target);
  Storage copy = clone(target);
  copy.block_->host_copy = *this;
  return copy;
}

Storage Storage::readable() const {
  if (auto mirror = host_copy()) return *mirror;
  return to(nullptr);
}

}  // namespace paddle_compat
