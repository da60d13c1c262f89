#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "model/group.h"
#include "model/policy.h"

namespace leasehold {

// The finest pattern that is likely to fit other keys used in the same way. Advice goes by it and
// not by the group, since `user:7:visits` may be a counter where `user:7` is a row.
//
// It borrows the rule, and does not allocate.
class KeyKind {
 public:
  KeyKind(std::string_view key, const PrefixPolicy& rule);
  KeyKind(const KeyKind&) = delete;
  KeyKind& operator=(const KeyKind&) = delete;

  // The key's shape if that lies within its rule, or else the rule. A shape that is only a
  // namespace goes on to the model's name, as in `myapp:user_`.
  [[nodiscard]] std::string_view stem() const { return stem_; }
  // Follows the stem if the key closes with a word: `*:visits`, `*.lock` or `homepage`.
  [[nodiscard]] std::string_view ending() const { return {ending_.data(), ending_bytes_}; }

 private:
  void find_ending(std::string_view rest);

  std::string_view stem_;
  std::array<char, GroupName::kLongestShape + 32> long_shape_;
  std::size_t ending_bytes_ = 0;
  std::array<char, 48> ending_;
};

}  // namespace leasehold
