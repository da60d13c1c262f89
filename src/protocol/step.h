#pragma once

#include <cstddef>

namespace leasehold::protocol {

// What one call of a parser came to.
struct Step {
  std::size_t consumed = 0;  // Bytes to drop from the input, with or without a request.
  // Zero when the request was filled. Otherwise all that could be used is consumed, and the parser
  // needs an input of at least this many bytes, counted after those consumed.
  std::size_t needed = 0;

  [[nodiscard]] bool has_request() const { return needed == 0; }
};

}  // namespace leasehold::protocol
