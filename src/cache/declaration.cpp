#include "cache/declaration.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

namespace leasehold::cache {
namespace {

using Use = Declaration::Use;

// Adds up declarations in their order. Other keys are evicted for what it reserves, so it must not
// be much above what they take.
class Estimate {
 public:
  Estimate(Shards shards, std::size_t max_value_bytes)
      : shards_(shards), max_value_bytes_(max_value_bytes) {}

  // Only where no declaration depends on a value.
  void add_alone(const Declaration& declared) {
    if (declared.use == Use::write) demand(declared.key, declared.bytes);
  }

  void add(const Declaration& declared) {
    const auto known = written_.find(declared.key.hash);
    const bool again = known != written_.end();
    const store::Item item =
        again ? store::Item{} : shards_[shard_of(declared.key)]->items.store().find(declared.key);
    const std::size_t longest = again ? known->second.longest : item ? item.value_bytes() : 0;
    const std::size_t previous = std::exchange(previous_bytes_, longest);
    if (declared.returns_value) cost_.returned_bytes += longest;

    std::size_t bytes = declared.bytes;
    switch (declared.use) {
      case Use::read:
        return;
      case Use::write:
        break;
      case Use::update:
        bytes = std::min(bytes + longest, max_value_bytes_);
        break;
      case Use::touch:
        if (!again && (!item || item.has_room_for_expiry())) return;
        bytes = std::min(longest, store::kMaxTailBytes);
        break;
      case Use::copy:
        bytes = previous;
    }
    if (declared.use != Use::write) cost_.copied_bytes += bytes;
    Written& written = written_[declared.key.hash];
    written.key = declared.key;
    written.longest = std::max(longest, bytes);
    if (!again) return demand(declared.key, bytes);
    ++written.rewrites;
    written.longest_rewrite = std::max(written.longest_rewrite, bytes);
  }

  // Each value of a key frees the one before, so two are the most that it has at once.
  [[nodiscard]] Cost finish() {
    for (const auto& [hash, written] : written_) {
      for (int copies = std::min(written.rewrites, 2); copies > 0; --copies)
        demand(written.key, written.longest_rewrite);
    }
    for (const store::Demand& of_shard : demands_) cost_.segments += of_shard.segments();
    return cost_;
  }

 private:
  struct Written {
    Key key;
    std::size_t longest = 0;  // That its value can be by now.
    int rewrites = 0;
    std::size_t longest_rewrite = 0;
  };

  [[nodiscard]] std::size_t shard_of(const Key& key) const {
    return shard_number(key.hash, shards_.size());
  }
  void demand(const Key& key, std::size_t bytes) {
    demands_.resize(shards_.size());
    demands_[shard_of(key)].add(key, bytes);
  }

  Shards shards_;
  std::size_t max_value_bytes_;
  Cost cost_;
  std::size_t previous_bytes_ = 0;
  std::vector<store::Demand> demands_;  // By shard.
  std::unordered_map<std::uint64_t, Written> written_;
};

}  // namespace

Cost cost_of(std::span<const Declaration> declarations, Shards shards,
             std::size_t max_value_bytes) {
  const bool depends_on_values = std::ranges::any_of(declarations, [](const Declaration& declared) {
    return declared.returns_value || (declared.use != Use::read && declared.use != Use::write);
  });
  Estimate estimate{shards, max_value_bytes};
  for (const Declaration& declared : declarations)
    depends_on_values ? estimate.add(declared) : estimate.add_alone(declared);
  return estimate.finish();
}

}  // namespace leasehold::cache
