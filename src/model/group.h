#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "model/policy.h"

namespace leasehold {

// The name of a key's group: that of its policy rule, or else its shape, which is its first words
// with a `*` for what varies between them. docs/monitoring.md has examples.
//
// It borrows the rule, and does not allocate.
class GroupName {
 public:
  static constexpr std::size_t kLongestShape = 96;

  GroupName(std::string_view key, const PrefixPolicy& rule) : rule_(rule.prefix) {
    if (rule_.empty()) find_shape(key);
  }
  // The shape, whatever the rule.
  explicit GroupName(std::string_view key) { find_shape(key); }

  [[nodiscard]] std::string_view text() const {
    return rule_.empty() ? std::string_view{shape_.data(), shape_bytes_} : rule_;
  }

 private:
  void find_shape(std::string_view key);

  std::string_view rule_;
  std::size_t shape_bytes_ = 0;
  std::array<char, kLongestShape> shape_;
};

}  // namespace leasehold
