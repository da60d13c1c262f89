#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold {

// Immutable bytes that stay put while anyone holds them, so they can be sent without a copy.
struct SharedBytes {
  std::vector<std::string_view> pieces;
  std::size_t size = 0;
  // What its readers hold, while any do, so that the cache counts them once.
  mutable std::weak_ptr<const SharedBytes> lent;
};

// The bytes of a value: `shared`, which small values lack, followed by `tail`, which is borrowed.
struct Value {
  std::shared_ptr<const SharedBytes> shared;
  std::string_view tail;

  [[nodiscard]] std::size_t size() const { return (shared ? shared->size : 0) + tail.size(); }
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] bool equals(std::string_view bytes) const;
};

}  // namespace leasehold
