#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lease/fence.h"
#include "lease/group_filter.h"
#include "model/key.h"
#include "model/policy.h"

namespace leasehold::lease {

// Floors and embargoes that found no room of their own. Each covers more keys than it was asked to,
// but only in its own group, as the policies divided the keys when it was raised.
class WidenedFences {
 public:
  using SharedPolicies = std::shared_ptr<const Policies>;

  // Covers the keys of the group that share the key's hash bucket.
  void raise(Key key, const Fence& fence, const SharedPolicies& policies, Instant now);
  // Covers each group that has keys which begin with this one.
  void raise_prefix(Key key, const Fence& fence, const SharedPolicies& policies, Instant now);
  [[nodiscard]] Fence around(Key key, Instant now) const;
  void expire(Instant now);
  [[nodiscard]] bool empty() const { return groups_.empty(); }

 private:
  enum class Kind : std::uint8_t {
    keys,      // Of one rule, or of one shape.
    prefixes,  // That have one shape themselves. Their keys may have others.
    mixed,     // Both, once there are too many to name.
  };

  struct Name {
    Kind kind = Kind::keys;
    std::string rule;  // Of every key that it covers.
    std::string shape;

    bool operator==(const Name&) const = default;
  };

  struct Group {
    SharedPolicies policies;  // Null once the list is full: then it covers every group.
    Database database = 0;
    Name name;
    std::string common_prefix;  // Of all that was raised here.
    Instant ends_at;
    std::unique_ptr<GroupFilter> members;  // Of the last two kinds.
    std::array<Fence, 64> buckets{};

    [[nodiscard]] bool covers(Key key) const;
  };

  // The group of a key or prefix, made to cover it until the fence ends.
  Group& obtain(Key key, const Name& own_name, const Fence& fence, SharedPolicies policies);

  std::vector<Group> groups_;
};

}  // namespace leasehold::lease
