#include "protocol/memcached/malformed_store.h"

#include <algorithm>
#include <limits>

#include "protocol/memcached/words.h"

namespace leasehold::memcached {
namespace {

using Length = std::optional<std::uint64_t>;

// The words between a classic verb and `noreply`: a key, and then only numbers.
struct StoreLayout {
  std::size_t words;
  std::size_t length_at;
};

std::string_view leading_digits(std::string_view word) {
  return word.substr(0, word.find_first_not_of("0123456789"));
}

// A number too large to parse is still a length.
Length as_length(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  if (word.empty() || leading_digits(word) != word) return std::nullopt;
  return parse_number<std::uint64_t>(word).value_or(std::numeric_limits<std::uint64_t>::max());
}

bool is_integer(std::string_view word) {
  return as_length(word.substr(word.starts_with('-') ? 1 : 0)).has_value();
}

std::string_view word_at(Words words, std::size_t index) {
  for (; index > 0; --index) words.next();
  return words.next();
}

// Each field follows one space, so it may be empty.
std::string_view field_at(std::string_view arguments, std::size_t index) {
  for (++index; index > 0; --index) arguments.remove_prefix(arguments.find(' ') + 1);
  return arguments.substr(0, arguments.find(' '));
}

bool are_integers(const Words& words, std::size_t first, std::size_t end) {
  while (first < end && is_integer(word_at(words, first))) ++first;
  return first == end;
}

AnnouncedBody classic_body(std::string_view arguments, StoreLayout layout) {
  Words words{arguments};
  const std::size_t count = words.count();
  if (count == layout.words) {
    const std::string_view word = word_at(words, layout.length_at);
    if (const Length length = as_length(word)) return {length, true};
    return {as_length(leading_digits(word))};  // Such as `9.0`.
  }
  // A client that prints an empty key or token leaves its space behind.
  const auto fields = static_cast<std::size_t>(std::ranges::count(arguments, ' '));
  if (count < layout.words && fields == layout.words) {
    if (const Length length = as_length(field_at(arguments, layout.length_at))) {
      return {length, true, !field_at(arguments, 0).empty()};
    }
  }
  // Counted from the front if the line ends wrongly, and from the back if the key has spaces.
  Length front;
  Length back;
  if (are_integers(words, 1, layout.length_at)) front = as_length(word_at(words, layout.length_at));
  if (count > layout.words && are_integers(words, count - layout.words + 1, count)) {
    back = as_length(word_at(words, count - layout.words + layout.length_at));
  }
  if (front || back) return {std::max(front, back), !front || !back || front == back, !back};

  Length longest;
  words.next();
  while (!words.empty()) longest = std::max(longest, as_length(words.next()));
  return {longest, false, count < layout.words && !arguments.starts_with("  ")};
}

// A flag begins with a letter, so any bare number may be the length.
AnnouncedBody meta_body(std::string_view arguments) {
  Words words{arguments};
  const std::string_view second = word_at(words, 1);
  const Length in_place = as_length(second);
  const bool empty_key = arguments.starts_with("  ") && !in_place;
  if (!empty_key) words.next();

  Length longest;
  bool several = false;
  while (!words.empty()) {
    std::string_view word = words.next();
    if (!in_place && word.starts_with('S')) word.remove_prefix(1);  // The first form of `ms`.
    const Length length = as_length(word);
    several = several || (length && longest && length != longest);
    longest = std::max(longest, length);
  }
  if (!longest) return {as_length(leading_digits(second))};
  return {longest, !several, in_place && !several};
}

}  // namespace

bool is_storage_verb(std::string_view verb) {
  return verb == "set" || verb == "add" || verb == "replace" || verb == "append" ||
         verb == "prepend" || verb == "cas" || verb == "lease-set" || verb == "ms";
}

AnnouncedBody announced_body(std::string_view line) {
  Words words{line};
  const std::string_view verb = words.next();
  std::string_view arguments{verb.end(), line.end()};
  if (verb == "ms") return meta_body(arguments);

  const bool noreply = words.last() == "noreply";
  if (noreply) arguments = arguments.substr(0, arguments.rfind(" noreply"));
  AnnouncedBody body = classic_body(arguments, verb == "cas"         ? StoreLayout{5, 3}
                                               : verb == "lease-set" ? StoreLayout{5, 4}
                                                                     : StoreLayout{4, 3});
  body.noreply = noreply;
  return body;
}

}  // namespace leasehold::memcached
