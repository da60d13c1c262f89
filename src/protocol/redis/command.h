#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "cache/requests.h"
#include "cache/transaction.h"
#include "model/value.h"
#include "protocol/redis/words.h"

namespace leasehold::redis {

class Call;

// A command's words. One large value may have gone straight into the cache's memory, and its word
// is then empty.
struct Arguments {
  Words words;
  const Value* uploaded = nullptr;
  std::size_t uploaded_at = 0;

  [[nodiscard]] Value value(std::size_t position) const {
    return position == uploaded_at ? *uploaded : Value{.tail = words[position]};
  }
  // 0 for the value that an MSET's last key lacks.
  [[nodiscard]] std::size_t value_bytes(std::size_t position) const {
    if (position == words.size()) return 0;
    return position == uploaded_at ? uploaded->size() : words[position].size();
  }
};

// What a command may do to one of its keys. It is asked before the options have been checked.
struct KeyUse {
  cache::Declaration::Use use = cache::Declaration::Use::read;
  std::size_t bytes = 0;
  bool returns_value = false;
  cache::FailedWrite if_failed;  // What is done instead if its value finds no room.
};
using FindKeyUse = KeyUse (*)(const Arguments& arguments, std::size_t key_position);

// Which words are keys, as COMMAND reports it, and which are their values.
struct KeyPositions {
  std::uint8_t first = 0;  // 0 for none.
  bool to_the_end = false;
  std::uint8_t step = 1;
  std::uint8_t value_offset = 0;  // From each key; 0 for none.

  // Just past the last key.
  [[nodiscard]] std::size_t end(std::size_t word_count) const {
    if (first == 0) return 0;
    return to_the_end ? word_count : first + 1U;
  }
  [[nodiscard]] bool is_value(std::size_t position) const {
    const std::size_t first_value = first + value_offset;
    return value_offset != 0 && position >= first_value &&
           (to_the_end ? (position - first_value) % step == 0 : position == first_value);
  }
};
inline constexpr KeyPositions kOneKey{.first = 1};
inline constexpr KeyPositions kManyKeys{.first = 1, .to_the_end = true};
inline constexpr KeyPositions kKeyAndValue{.first = 1, .value_offset = 1};
// With one other word between them.
inline constexpr KeyPositions kKeyAndLaterValue{.first = 1, .value_offset = 2};

struct Command {
  enum Trait : std::uint8_t {
    kWrites = 1,
    kBeforeLogin = 2,
    kWholeCache = 4,  // It locks every shard.
    kNotInMulti = 8,
    kNotQueued = 16,  // Inside MULTI it runs at once.
    kHasSubcommands = 32,
    kTwoKeys = 64,  // The word after its one key is another.
    kHidden = 128,  // From COMMAND.
  };

  std::string_view name;         // In lower case. A subcommand's is like `client|id`.
  void (*run)(Call&) = nullptr;  // Null if it is not offered, or needs a subcommand.
  int arity = -1;                // Its words; if negative, the fewest.
  std::uint8_t traits = 0;
  KeyPositions keys;
  FindKeyUse key_use = nullptr;  // For one that has keys.
  // Of one that is not offered: what Leasehold has none of.
  std::string_view lacks;
  std::uint16_t number = 0;  // Given by the CommandTable.

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool offered() const { return lacks.empty(); }
  [[nodiscard]] bool accepts(std::size_t word_count) const {
    const auto count = static_cast<int>(word_count);
    return arity < 0 ? count >= -arity : count == arity;
  }
  template <class Visit>
  void for_each_key(std::size_t word_count, Visit visit) const {
    const std::size_t end = keys.end(word_count) + (has(kTwoKeys) ? 1 : 0);
    for (std::size_t at = keys.first; at < end; at += keys.step) visit(at);
  }
};

// The usual uses.
[[nodiscard]] inline KeyUse stores_nothing(const Arguments& /*arguments*/, std::size_t /*key*/) {
  return {};
}
[[nodiscard]] inline KeyUse fetches(const Arguments& /*arguments*/, std::size_t /*key*/) {
  return {.returns_value = true};
}

}  // namespace leasehold::redis
