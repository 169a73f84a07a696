// Host blocks that come back for reuse when the last view of a batch goes.
#pragma once

#include <cstddef>
#include <memory>

#include "core/storage.h"

namespace paddle_compat::pack {

// A handle. Blocks may be released on any thread, and may outlive the pool.
class BlockPool {
 public:
  // At most `spare_limit` idle blocks are kept.
  explicit BlockPool(std::size_t spare_limit);

  Storage acquire(std::size_t nbytes);

 private:
  struct Spares;

  std::shared_ptr<Spares> spares_;
};

}  // namespace paddle_compat::pack
