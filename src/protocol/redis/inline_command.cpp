// Commands as a person types them: `SET greeting "hello\n"`.

#include <charconv>

#include "protocol/redis/parser.h"

namespace leasehold::redis {
namespace {

constexpr std::string_view kBlanks = " \t\r\n\v\f";

char take_byte(std::string_view& text) {
  const char byte = text.front();
  text.remove_prefix(1);
  return byte;
}

// What follows a backslash between double quotes.
char take_escape(std::string_view& text) {
  if (text.size() >= 3 && text.front() == 'x') {
    unsigned char byte = 0;
    if (std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3) {
      text.remove_prefix(3);
      return static_cast<char>(byte);
    }
  }
  const char letter = take_byte(text);
  const std::size_t control = std::string_view{"nrtba"}.find(letter);
  return control == std::string_view::npos ? letter : "\n\r\t\b\a"[control];
}

// Up to the closing quote. False if there is none.
bool take_quoted(char quote, std::string_view& text, std::string& word) {
  while (!text.empty()) {
    const char byte = take_byte(text);
    if (byte == quote) return true;
    if (byte == '\\' && quote == '"' && !text.empty()) {
      word += take_escape(text);
    } else if (byte == '\\' && text.starts_with('\'')) {
      word += take_byte(text);
    } else {
      word += byte;
    }
  }
  return false;
}

}  // namespace

std::optional<std::vector<std::string>> split_line(std::string_view line) {
  std::vector<std::string> words;
  for (std::size_t start = 0; (start = line.find_first_not_of(kBlanks)) != line.npos;) {
    line.remove_prefix(start);
    std::string& word = words.emplace_back();
    while (!line.empty() && kBlanks.find(line.front()) == kBlanks.npos) {
      const char byte = take_byte(line);
      if (byte != '"' && byte != '\'') {
        word += byte;
      } else if (!take_quoted(byte, line, word)) {
        return std::nullopt;
      }
    }
  }
  return words;
}

}  // namespace leasehold::redis
