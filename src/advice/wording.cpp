#include "advice/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/thousands.h"

namespace leasehold::advice {

std::string readable(std::string_view bytes) {
  const std::string literal = fmt::format("{:?}", bytes);
  std::string text;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] == '\\' && (literal[at + 1] == '\\' || literal[at + 1] == '"')) ++at;
    text += literal[at];
  }
  return text;
}

bool is_readable(std::string_view bytes) { return readable(bytes) == bytes; }

std::string keys_called(std::string_view name) {
  return name.empty() ? "keys with no listed prefix" : "“" + readable(name) + "”";
}

std::string number(std::uint64_t count) { return with_commas(std::to_string(count)); }

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", number(count), count == 1 ? one : many);
}

std::string ago(Duration elapsed) {
  const std::uint64_t seconds = elapsed.count() / 1000;
  if (seconds < 10) return "just now";
  if (seconds < 60) return "within the last minute";
  return counted(seconds / 60, "minute", "minutes") + " ago";
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view{"_-.:/"}.find(byte) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string{text};
  std::string word = "'";
  for (const char byte : text) word += byte == '\'' ? R"('\'')" : std::string{byte};
  return word + "'";
}

}  // namespace leasehold::advice
