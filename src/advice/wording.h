#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/clock.h"

// The parts of sentences for an operator.
namespace leasehold::advice {

// Any bytes as one line of UTF-8. Only what is invalid or invisible is escaped, as `\x01`.
[[nodiscard]] std::string readable(std::string_view bytes);
[[nodiscard]] bool is_readable(std::string_view bytes);
// `“user:”`, or words for the empty name.
[[nodiscard]] std::string keys_called(std::string_view name);
// `2,000`.
[[nodiscard]] std::string number(std::uint64_t count);
// `1 fill`, `2,000 fills`.
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view one, std::string_view many);
[[nodiscard]] std::string ago(Duration elapsed);
// One argument for a POSIX shell.
[[nodiscard]] std::string shell_word(std::string_view text);

}  // namespace leasehold::advice
