// What the slot classes need from a GPU. The host is the null `Device*`.
#pragma once

#include <cstddef>
#include <string>

namespace paddle_compat {

class Storage;

// There is one object for each GPU, and it lives as long as the process. No storage given to it
// is empty. Other threads may run during a call.
class Device {
 public:
  virtual ~Device() = default;

  virtual const std::string& name() const = 0;
  virtual Storage allocate(std::size_t nbytes) = 0;
  virtual void write(const Storage& target, const void* source) = 0;
  virtual void read(const Storage& source, void* target) = 0;
  virtual void copy(const Storage& target, const Storage& source) = 0;
  virtual void zero(const Storage& target) = 0;
};

inline std::string device_name(const Device* device) { return device ? device->name() : "cpu"; }

}  // namespace paddle_compat
