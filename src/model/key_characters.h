#pragma once

// How a key's text falls into fields and words, for its shape and its kind alike.
namespace leasehold {

[[nodiscard]] constexpr bool is_separator(char byte) {
  return byte == ':' || byte == '/' || byte == '|';
}
// Of the words within a field.
[[nodiscard]] constexpr bool is_joiner(char byte) {
  return byte == '_' || byte == '-' || byte == '.';
}
[[nodiscard]] constexpr bool is_lower(char byte) { return byte >= 'a' && byte <= 'z'; }

}  // namespace leasehold
