// Commands that build on the old value: counters, APPEND and SETRANGE.

#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>

#include "protocol/redis/call.h"

namespace leasehold::redis {
namespace {

constexpr std::size_t kLongestInteger = 20;
constexpr std::size_t kLongestFloat = std::size_t{5} << 10;
constexpr const char* kNotAFloat = "ERR value is not a valid float";

// A `Counter` has add(old), which gives the new value, or else sets `error`.
template <class Counter>
void adjust(const Call& call, Counter& counter, bool downwards) {
  const std::string initial{counter.add("0").value_or("")};
  cache::Adjust request{
      .arithmetic = [&](const Value& old) { return counter.add(old.shared ? "" : old.tail); },
      .direction = downwards ? cache::Adjust::Direction::down : cache::Adjust::Direction::up};
  if (!initial.empty()) request.if_absent = {initial};
  if (!cache::holds<cache::Adjusted>(call.ask(call.key(), request)))
    throw CommandError{counter.error};
}

struct IntegerCounter {
  std::optional<std::string_view> add(std::string_view old) {
    const std::optional<std::int64_t> number = parse_integer(old);
    if (!number || __builtin_add_overflow(*number, step, &sum)) {
      error = number ? "ERR increment or decrement would overflow" : kNotAnInteger;
      return std::nullopt;
    }
    return std::string_view{digits.data(), std::to_chars(digits.begin(), digits.end(), sum).ptr};
  }

  std::int64_t step = 0;
  std::int64_t sum = 0;
  const char* error = nullptr;
  std::array<char, kLongestInteger> digits{};
};

void add_integer(const Call& call, std::int64_t step) {
  IntegerCounter counter{step};
  adjust(call, counter, step < 0);
  call.reply().integer(counter.sum);
}

void increment(Call& call) { add_integer(call, 1); }
void decrement(Call& call) { add_integer(call, -1); }
void increment_by(Call& call) { add_integer(call, call.integer(2)); }
void decrement_by(Call& call) {
  const std::int64_t step = call.integer(2);
  if (step == std::numeric_limits<std::int64_t>::min())
    throw CommandError{"ERR decrement would overflow"};
  add_integer(call, -step);
}

// As strtold reads it, since clients count on the digits that Redis's arithmetic gives.
std::optional<long double> parse_float(std::string_view text) {
  if (text.empty() || text.size() >= kLongestFloat ||
      std::isspace(static_cast<unsigned char>(text.front())) != 0) {
    return std::nullopt;
  }
  const std::string terminated{text};
  char* end = nullptr;
  errno = 0;
  const long double number = std::strtold(terminated.c_str(), &end);
  const bool out_of_range = errno == ERANGE && (std::isinf(number) || number == 0);
  if (end != terminated.c_str() + terminated.size() || out_of_range || std::isnan(number))
    return std::nullopt;
  return number;
}

struct FloatCounter {
  std::optional<std::string_view> add(std::string_view old) {
    constexpr int kDecimals = 17;
    const std::optional<long double> number = parse_float(old);
    if (!number || !std::isfinite(*number + step)) {
      error = number ? "ERR increment would produce NaN or Infinity" : kNotAFloat;
      return std::nullopt;
    }
    sum = {digits.data(), std::to_chars(digits.begin(), digits.end(), *number + step,
                                        std::chars_format::fixed, kDecimals)
                              .ptr};
    sum = sum.substr(0, sum.find_last_not_of('0') + 1);
    if (sum.ends_with('.')) sum.remove_suffix(1);
    if (sum == "-0") sum = "0";
    return sum;
  }

  long double step = 0;
  std::string_view sum;
  const char* error = nullptr;
  std::array<char, kLongestFloat> digits;
};

void increment_by_float(Call& call) {
  const std::optional<long double> step = parse_float(call.word(2));
  if (!step) throw CommandError{kNotAFloat};
  FloatCounter counter{*step};
  adjust(call, counter, *step < 0);
  call.reply().bulk(counter.sum);
}

void extend(const Call& call, const Value& added, std::optional<std::size_t> offset) {
  const std::size_t limit = call.host().cache.max_item_bytes();
  const auto answer = call.ask(call.key(), cache::Extend{.added = added,
                                                         .offset = offset,
                                                         .max_value_bytes = limit,
                                                         .if_absent = cache::Metadata{}});
  if (cache::holds<cache::TooLarge>(answer)) {
    throw CommandError{"ERR string exceeds maximum allowed size (proto-max-bulk-len)"};
  }
  call.reply().integer(std::get<cache::Stored>(answer).value_bytes);
}

void append(Call& call) { extend(call, call.arguments.value(2), std::nullopt); }

void set_range(Call& call) {
  const std::int64_t offset = call.integer(2);
  if (offset < 0) throw CommandError{"ERR offset is out of range"};
  if (call.arguments.value_bytes(3) != 0) return extend(call, call.arguments.value(3), offset);
  const auto answer = call.ask(call.key(), cache::Describe{});
  const auto* const item = std::get_if<cache::Description>(&answer);
  call.reply().integer(item != nullptr ? item->value_bytes : 0);
}

KeyUse changes(cache::Declaration::Use use, std::size_t bytes) {
  return {.use = use, .bytes = bytes, .if_failed = {.intent = cache::Intent::change}};
}

KeyUse counts_integer(const Arguments& /*arguments*/, std::size_t /*key*/) {
  return changes(cache::Declaration::Use::write, kLongestInteger);
}

// Only a huge exponent makes it longer, and the transaction then finds the room as it goes.
KeyUse counts_float(const Arguments& /*arguments*/, std::size_t /*key*/) {
  constexpr std::size_t kUsualLongestFloat = 48;
  return changes(cache::Declaration::Use::write, kUsualLongestFloat);
}

KeyUse appends(const Arguments& arguments, std::size_t key) {
  return changes(cache::Declaration::Use::update, arguments.value_bytes(key + 1));
}

KeyUse patches(const Arguments& arguments, std::size_t key) {
  const std::size_t offset =
      std::max<std::int64_t>(parse_integer(arguments.words[key + 1]).value_or(0), 0);
  return changes(cache::Declaration::Use::update, offset + arguments.value_bytes(key + 2));
}

}  // namespace

std::vector<Command> update_commands() {
  constexpr auto kWrites = Command::kWrites;
  return {
      {"incr", increment, 2, kWrites, kOneKey, counts_integer},
      {"decr", decrement, 2, kWrites, kOneKey, counts_integer},
      {"incrby", increment_by, 3, kWrites, kOneKey, counts_integer},
      {"decrby", decrement_by, 3, kWrites, kOneKey, counts_integer},
      {"incrbyfloat", increment_by_float, 3, kWrites, kOneKey, counts_float},
      {"append", append, 3, kWrites, kKeyAndValue, appends},
      {"setrange", set_range, 4, kWrites, kKeyAndLaterValue, patches},
  };
}

}  // namespace leasehold::redis
