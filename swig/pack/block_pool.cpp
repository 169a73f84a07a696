#include "pack/block_pool.h"

#include <mutex>
#include <utility>
#include <vector>

namespace paddle_compat::pack {

struct BlockPool::Spares {
  std::mutex mutex;
  std::size_t limit = 0;
  std::vector<Storage> blocks;  // the one used last, and so likeliest in the cache, comes last

  Storage take(std::size_t nbytes) {
    std::lock_guard<std::mutex> lock(mutex);
    for (std::size_t i = blocks.size(); i-- > 0;) {
      // A small batch that is kept for long must not pin a large block.
      if (blocks[i].nbytes() < nbytes || blocks[i].nbytes() / 2 > nbytes) continue;
      Storage block = std::move(blocks[i]);
      blocks.erase(blocks.begin() + i);
      return block;
    }
    return Storage::allocate(nullptr, nbytes);
  }

  void give_back(Storage block) {
    std::lock_guard<std::mutex> lock(mutex);
    blocks.push_back(std::move(block));
    if (blocks.size() > limit) blocks.erase(blocks.begin());
  }
};

BlockPool::BlockPool(std::size_t spare_limit) : spares_(std::make_shared<Spares>()) {
  spares_->limit = spare_limit;
  spares_->blocks.reserve(spare_limit + 1);  // so that giving back cannot fail
}

Storage BlockPool::acquire(std::size_t nbytes) {
  Storage block = spares_->take(nbytes);
  void* address = block.data<void>();
  auto give_back = [block, pool = std::weak_ptr<Spares>(spares_)](void*) mutable {
    if (auto spares = pool.lock()) spares->give_back(std::move(block));
  };
  return Storage::on_host(address, nbytes, Owner(address, std::move(give_back)));
}

}  // namespace paddle_compat::pack
