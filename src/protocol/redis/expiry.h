#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "protocol/redis/call.h"

// Redis's four ways to give an expiry.
namespace leasehold::redis {

struct ExpiryForm {
  std::int64_t unit_ms = 1;
  bool is_unix_time = false;

  bool operator==(const ExpiryForm&) const = default;
};
inline constexpr ExpiryForm kSeconds{1000, false};
inline constexpr ExpiryForm kMilliseconds{1, false};
inline constexpr ExpiryForm kUnixSeconds{1000, true};
inline constexpr ExpiryForm kUnixMilliseconds{1, true};

[[nodiscard]] inline std::optional<ExpiryForm> expiry_option(std::string_view word) {
  if (is(word, "ex")) return kSeconds;
  if (is(word, "px")) return kMilliseconds;
  if (is(word, "exat")) return kUnixSeconds;
  if (is(word, "pxat")) return kUnixMilliseconds;
  return std::nullopt;
}

[[nodiscard]] inline CommandError invalid_expiry(const Call& call) {
  return CommandError{"ERR invalid expire time in '" + std::string{call.command.name} +
                      "' command"};
}

// It may have passed.
[[nodiscard]] inline Instant to_instant(const Call& call, std::int64_t amount, ExpiryForm form) {
  constexpr Duration kFurthest = std::chrono::years{4000};  // See store::Attributes.
  const Moment& now = call.now();
  std::int64_t unix_ms = 0;
  if (__builtin_mul_overflow(amount, form.unit_ms, &unix_ms) ||
      __builtin_add_overflow(unix_ms, form.is_unix_time ? 0 : now.unix_time.count(), &unix_ms)) {
    throw invalid_expiry(call);
  }
  return now.at + (std::clamp(Duration{unix_ms}, Duration::zero(), now.unix_time + kFurthest) -
                   now.unix_time);
}

// Of a write, or of GETEX, where the word must be above zero.
[[nodiscard]] inline Instant read_expiry(const Call& call, std::size_t position, ExpiryForm form) {
  const std::int64_t amount = call.integer(position);
  if (amount <= 0) throw invalid_expiry(call);
  return to_instant(call, amount, form);
}

// An option such as `EX 60`, which may be repeated in the same form.
class ExpiryOption {
 public:
  // False if the word at that position begins no such option. Otherwise moves on to its number.
  [[nodiscard]] bool take(Words words, std::size_t& position) {
    const std::optional<ExpiryForm> form = expiry_option(words[position]);
    if (!form || position + 1 == words.size() || (given() && form != form_)) return false;
    form_ = *form;
    position_ = ++position;
    return true;
  }

  [[nodiscard]] bool given() const { return position_ != 0; }
  [[nodiscard]] Instant instant(const Call& call) const {
    return given() ? read_expiry(call, position_, form_) : kNever;
  }

 private:
  ExpiryForm form_;
  std::size_t position_ = 0;
};

}  // namespace leasehold::redis
