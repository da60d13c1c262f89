#include "model/group.h"

#include <algorithm>

#include "model/key_characters.h"

namespace leasehold {
namespace {

constexpr std::size_t kLongestWord = 32;
constexpr int kMostWords = 2;
constexpr int kMostFields = 4;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_letter(char byte) { return is_lower(static_cast<char>(byte | 0x20)); }
bool may_be_in_word(char byte) {
  constexpr std::string_view kPunctuation = "_-.{}$#\\";
  const bool beyond_ascii = (byte & 0x80) != 0;
  return is_letter(byte) || is_digit(byte) || beyond_ascii ||
         kPunctuation.find(byte) != std::string_view::npos;
}

// The text up to the next separator, which is kept apart. The last field has none.
struct Field {
  std::string_view text;
  std::string_view separator;

  static Field take(std::string_view& rest) {
    const auto end =
        static_cast<std::size_t>(std::ranges::find_if(rest, is_separator) - rest.begin());
    const Field field{rest.substr(0, end), rest.substr(end, 1)};
    rest.remove_prefix(end + field.separator.size());
    return field;
  }
  [[nodiscard]] bool is_last() const { return separator.empty(); }
};

// Such as "user", "v2" or "i18n", but no number, digest, mail address or query.
bool is_word(std::string_view text) {
  if (text.empty() || text.size() > kLongestWord) return false;
  int digits = 0;
  char before = 0;
  for (const char byte : text) {
    if (!may_be_in_word(byte)) return false;
    if (is_digit(byte) && (++digits > 2 || !(is_letter(before) || is_digit(before)))) return false;
    before = byte;
  }
  return true;
}

// What does not vary in "user_7" or "django.contrib.sessions.cacheTOKEN".
std::string_view leading_words(std::string_view text) {
  constexpr int kMost = 3;
  constexpr std::size_t kShortest = 3;  // Random tokens often begin with fewer.
  if (text.find('@') != std::string_view::npos) return {};
  text = text.substr(0, kLongestWord);
  std::size_t end = 0;
  for (int words = 0; words < kMost; ++words) {
    std::size_t next = end;
    while (next < text.size() && is_lower(text[next])) ++next;
    const bool joined = next < text.size() && is_joiner(text[next]);
    if (!joined || next - end < kShortest) break;
    end = next + 1;
  }
  return text.substr(0, end);
}

// The ":1:" that Django puts in front.
std::string_view version_of(std::string_view key) {
  constexpr std::size_t kLongest = 12;
  if (!key.starts_with(':')) return {};
  const std::size_t end = key.find_first_not_of("0123456789", 1);
  return end < kLongest && key[end] == ':' ? key.substr(0, end + 1) : std::string_view{};
}

// As "cart" does in "user:alice:cart". Something in a key varies, so it must be the word before.
bool is_closing_word(std::string_view rest) {
  const Field field = Field::take(rest);
  return field.is_last() && is_word(field.text);
}

}  // namespace

// Out of line, or it would be copied into the path of a hit.
[[gnu::noinline]] void GroupName::find_shape(std::string_view key) {
  std::size_t written = 0;
  const auto write = [&](std::string_view text) {
    for (const char byte : text.substr(0, shape_.size() - written)) shape_[written++] = byte;
  };
  int words = 0;
  const auto write_word = [&](std::string_view text, std::string_view separator = {}) {
    write(text);
    write(separator);
    shape_bytes_ = written;  // What varies counts only if a word follows it.
    ++words;
  };

  const std::string_view version = version_of(key);
  if (!version.empty()) write_word(version);
  key.remove_prefix(version.size());
  bool after_number = !version.empty();  // Or anything else that varies.

  for (int fields = 0; fields < kMostFields && words < kMostWords; ++fields) {
    const Field field = Field::take(key);
    const bool may_begin_name = words == 0 || after_number;
    if (!is_word(field.text)) {
      const std::string_view lead = may_begin_name ? leading_words(field.text) : "";
      if (!lead.empty()) write_word(lead);
      if (!field.text.empty()) write("*");
      write(field.separator);
      after_number |= !field.text.empty();
    } else if (field.is_last()) {
      if (words == 0 && after_number) write_word(field.text);
    } else if (field.separator == "/") {
      return write_word(field.text, field.separator);
    } else if (field.text.size() > 1 && field.text[0] == 'v' && is_digit(field.text[1])) {
      write_word(field.text, field.separator);
      --words;  // A version, as in "api:v1:user:7", tells no keys apart.
      after_number = true;
    } else if (may_begin_name || !is_closing_word(key)) {
      write_word(field.text, field.separator);
    }
    if (field.is_last()) return;
  }
}

}  // namespace leasehold
