#pragma once

#include <toml++/toml.h>

#include <string>
#include <string_view>

#include "base/text_file.h"

namespace leasehold {
namespace toml_detail {

// Lines count from 1.
inline std::size_t start_of_line(std::string_view text, std::size_t line) {
  std::size_t start = 0;
  while (--line > 0) start = text.find('\n', start) + 1;
  return start;
}

inline bool is_toml(std::string_view text) {
  try {
    (void)toml::parse(text);
    return true;
  } catch (const toml::parse_error&) {
    return false;
  }
}

// As it is written: the last key or heading that ends before the column, or else the first.
inline std::string_view key_at(std::string_view text, toml::source_position place) {
  const std::string_view line = text.substr(start_of_line(text, place.line));
  std::string_view key;
  std::size_t start = 0;
  std::size_t column = 0;
  char quote = 0;
  bool escaped = false;
  for (std::size_t at = 0; at < line.size() && line[at] != '\n'; ++at) {
    const char byte = line[at];
    const bool begins_character = (byte & 0xC0) != 0x80;
    if (begins_character && ++column >= place.column && !key.empty()) break;
    if (quote != 0) {
      if (byte == quote && !escaped) quote = 0;
      escaped = quote == '"' && byte == '\\' && !escaped;
    } else if (byte == '"' || byte == '\'') {
      quote = byte;
    } else if (byte == '[' || byte == '{' || byte == ',') {
      start = at + 1;
    } else if (byte == ']' || byte == '=') {
      key = line.substr(start, at - start);
    }
  }
  while (key.starts_with(' ') || key.starts_with('\t')) key.remove_prefix(1);
  return key.substr(0, key.find_last_not_of(" \t") + 1);
}

struct Fault {
  toml::source_region place;
  std::string cause;
};

inline Fault fault_in(std::string_view text, const toml::parse_error& error) {
  const std::string cause{error.description()};
  const std::string opening = cause.substr(0, cause.find('\''));
  const bool names_key = opening != cause && (opening.find("cannot redefine") != opening.npos ||
                                              opening.find("cannot insert") != opening.npos);
  // What the parser saw may be part of a password.
  if (!names_key) return {error.source(), cause.substr(0, cause.find(", saw"))};

  // toml++ repeats the first characters of a quoted key, and blames the line after some headings.
  toml::source_region place = error.source();
  if (opening.find("table header") != opening.npos) {
    if (!is_toml(text.substr(0, start_of_line(text, place.begin.line)))) --place.begin.line;
    place.begin.column = 1;
  }
  return {place, opening + '\'' + std::string{key_at(text, place.begin)} +
                     cause.substr(cause.rfind('\''))};
}

}  // namespace toml_detail

// Throws std::runtime_error if the file cannot be read. If it is not TOML, calls
// reject(toml::source_region, cause), which must throw.
template <class Reject>
[[nodiscard]] toml::table read_toml_file(const std::string& path, Reject reject) {
  const std::string text = read_text_file(path);
  try {
    return toml::parse(text, std::string_view{path});
  } catch (const toml::parse_error& error) {
    const auto [place, cause] = toml_detail::fault_in(text, error);
    reject(place, cause);
    throw;
  }
}

}  // namespace leasehold
