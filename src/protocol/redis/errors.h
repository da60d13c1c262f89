#pragma once

#include <algorithm>
#include <cctype>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "protocol/redis/words.h"

namespace leasehold::redis {

// Becomes a command's error reply. It is thrown before any other part of the reply is written.
class CommandError : public std::exception {
 public:
  explicit CommandError(std::string text) : text_(std::move(text)) {}

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }

 private:
  std::string text_;
};

// Clients match Redis's own texts.
inline constexpr const char* kSyntaxError = "ERR syntax error";
inline constexpr const char* kNotAnInteger = "ERR value is not an integer or out of range";
inline constexpr const char* kOutOfMemory =
    "OOM command not allowed when used memory > 'maxmemory'.";

[[nodiscard]] inline CommandError wrong_arity(std::string_view command) {
  return CommandError{"ERR wrong number of arguments for '" + std::string{command} + "' command"};
}

[[nodiscard]] inline CommandError value_too_large(std::size_t limit) {
  return CommandError{"ERR value is larger than " + std::to_string(limit) +
                      " bytes, the limit set by -I"};
}

[[nodiscard]] inline CommandError beyond_memory_limit(std::size_t limit) {
  return CommandError{"ERR a request or transaction, with its reply, may hold " +
                      std::to_string(limit) + " bytes: split it, or raise -m"};
}

[[nodiscard]] inline CommandError transaction_discarded(const CommandError& cause) {
  const std::string& text = cause.text();
  return CommandError{"EXECABORT Transaction discarded because of: " +
                      text.substr(text.starts_with("ERR ") ? 4 : 0)};
}

// As much of a client's word as an error repeats.
[[nodiscard]] inline std::string excerpt(std::string_view word) {
  return std::string{word.substr(0, std::min<std::size_t>(word.find('\0'), 128))};
}

[[nodiscard]] inline std::string to_upper(std::string_view name) {
  std::string upper{name};
  std::ranges::transform(upper, upper.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return upper;
}

[[nodiscard]] inline CommandError unknown_subcommand(Words words, std::string_view or_else = "") {
  return CommandError{"ERR unknown subcommand" + std::string{or_else} + " '" + excerpt(words[1]) +
                      "'. Try " + to_upper(words[0]) + " HELP."};
}

}  // namespace leasehold::redis
