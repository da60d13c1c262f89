#include "model/key_kind.h"

#include <algorithm>

#include "model/key_characters.h"

namespace leasehold {
namespace {

bool is_capital(char byte) { return byte >= 'A' && byte <= 'Z'; }

// Such as `visits`, `lastSeenAt` or `LOCK`, but no random token that happens to have no digit.
bool is_closing_name(std::string_view text) {
  constexpr std::size_t kShortest = 3;
  constexpr std::size_t kLongest = 32;
  constexpr std::ptrdiff_t kMostCapitals = 3;
  const auto may_be_in_name = [](char byte) {
    return is_lower(byte) || is_capital(byte) || is_joiner(byte);
  };
  return text.size() >= kShortest && text.size() <= kLongest &&
         std::ranges::all_of(text, may_be_in_name) &&
         (std::ranges::count_if(text, is_capital) <= kMostCapitals ||
          std::ranges::none_of(text, is_lower));
}

// The `user_` of `user_7`. After a shape that stops amid words, also the `cache_user:` of
// `cache_user:7`. A random token must not pass for one.
std::string_view model_name(std::string_view shape, std::string_view rest) {
  constexpr std::size_t kLongest = 31;
  const std::string_view field{rest.begin(), std::ranges::find_if(rest, is_separator)};
  const std::string_view words = field.substr(0, field.find_last_not_of("0123456789") + 1);
  if (words.size() > kLongest || !is_closing_name(words)) return {};
  if (words.size() < field.size()) return is_joiner(words.back()) ? words : "";
  const bool amid_words = !shape.empty() && is_joiner(shape.back());
  return amid_words && field.size() < rest.size() ? rest.substr(0, field.size() + 1) : "";
}

}  // namespace

KeyKind::KeyKind(std::string_view key, const PrefixPolicy& rule) {
  const GroupName shape{key};
  const std::string_view model =
      model_name(shape.text(), text_after(shape.text(), true, key).value_or(""));
  char* const after_shape = std::ranges::copy(shape.text(), long_shape_.data()).out;
  stem_ = {long_shape_.data(), std::ranges::copy(model, after_shape).out};
  const bool by_shape =
      rule.prefix.empty() || (literal_bytes(stem_) > rule.literal_bytes() && rule.matches(stem_));
  if (!by_shape) {
    stem_ = rule.prefix;
    if (!rule.is_pattern && literal_bytes(stem_) != stem_.size())
      return;  // No pattern can hold it.
  }
  if (const auto rest = text_after(stem_, true, key)) find_ending(*rest);
}

void KeyKind::find_ending(std::string_view rest) {
  constexpr std::size_t kLongestRest = 128;
  constexpr std::size_t kMostFields = 4;
  if (rest.empty() || rest.size() > kLongestRest) return;
  char* end = ending_.data();
  for (std::size_t fields = 0;; ++fields) {
    const auto* const separator = std::ranges::find_if(rest, is_separator);
    if (separator == rest.end()) break;
    if (fields == kMostFields) return;
    *end++ = '*';
    *end++ = *separator;
    rest = {separator + 1, rest.end()};
  }
  if (!is_closing_name(rest)) {
    rest = {std::ranges::find_if(rest, is_joiner), rest.end()};
    if (rest.empty() || !is_closing_name(rest.substr(1))) return;
    *end++ = '*';
  }
  ending_bytes_ = static_cast<std::size_t>(std::ranges::copy(rest, end).out - ending_.data());
}

}  // namespace leasehold
