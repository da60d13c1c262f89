#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/redis/framing.h"
#include "protocol/redis/words.h"
#include "protocol/step.h"

namespace leasehold::redis {

// One request. It borrows the parser's input.
struct Request {
  enum class Kind : std::uint8_t {
    few_words,   // They are all in `first_words`.
    many_words,  // See split_array().
    line,        // An inline command: see split_line().
    // Too long to be held as input. None of it is consumed, and a LongRequest must read it.
    long_request,
    fault,  // All the input is consumed, and the connection must close.
  };

  Kind kind = Kind::fault;
  Fault fault = Fault::none;
  std::size_t word_count = 0;  // Of the first two kinds, and otherwise 0.
  std::array<std::string_view, 8> first_words;
  std::string_view bytes;  // Of the request; of a fault, from where it was found.
};

// Reads at most one request from the front of `input`. It keeps no state, may run ahead of
// execution, and never allocates.
[[nodiscard]] protocol::Step parse(std::string_view input, Request& request);

[[nodiscard]] std::vector<std::string_view> split_array(const Request& request);

// Splits at blanks, and undoes quotes and escapes. Nothing if the quotes are unbalanced.
[[nodiscard]] std::optional<std::vector<std::string>> split_line(std::string_view line);

// Redis's error for it. `found` begins with the byte that was not expected.
[[nodiscard]] std::string describe(Fault fault, std::string_view found);

}  // namespace leasehold::redis
