#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "model/value.h"

namespace leasehold::memcached {

enum class Op : std::uint8_t {
  get,      // get, gets, gat, gats, mg, lease-get: one Command per key
  peek,     // `mg p`, `me`, `metaget`: a read with no side effect
  touch,    // touch
  set,      // with `cas`: cas, `ms C`, lease-set
  add,      //
  replace,  //
  append,   //
  prepend,  //
  increment,
  decrement,
  remove,
  remove_prefix,  // `md g`: the key is a prefix
  release,        // `md C<token> r`
};

enum class Dialect : std::uint8_t {
  classic,   // Text and binary commands: to them a key with no current value is absent.
  meta,      // Sees placeholders and values marked by `md I`.
  mcrouter,  // lease-get and lease-set.
};

enum class Failure : std::uint8_t { malformed, too_large, no_memory };  // Cut short is malformed.

// Whether an item is within `-I`. As in memcached the limit covers the key and memcached's own
// header, so both servers accept the same items.
inline constexpr std::size_t kItemOverheadBytes = 59;
[[nodiscard]] constexpr bool item_fits(std::size_t key_bytes, std::size_t value_bytes,
                                       std::size_t max_item_bytes) {
  return value_bytes <= max_item_bytes &&
         key_bytes + value_bytes + kItemOverheadBytes <= max_item_bytes;
}

// A command on one key, as the text, meta or binary protocol spelled it. It borrows its bytes.
// Letters in comments are meta flags. A meta command may carry any of them, and one letter can mean
// several things: execute.h decides what, and asks the cache in the cache's own words.
struct Command {
  Op op = Op::get;
  Dialect dialect = Dialect::classic;
  bool one_of_many = false;   // Part of a multi-key or quiet binary read: never parks.
  bool omits_value = false;   // A read that reports only the value's size: do not keep its bytes.
  bool keep_recency = false;  // u
  bool mark_stale = false;    // I
  bool keep_item = false;     // md x
  // A store that could not be read whole. It stores nothing, and an unconditional set removes the
  // old value.
  bool failed = false;
  Failure failure = Failure::malformed;

  std::string_view key;
  std::string_view value;
  const Value* staged = nullptr;        // In its place: a large one, already in the cache's memory.
  std::optional<std::uint32_t> flags;   // F
  std::optional<std::int32_t> exptime;  // T; on a read, touches the item.
  std::optional<std::uint64_t> cas;     // C: a CAS value or a lease token.
  std::optional<std::uint64_t> new_cas;               // E
  std::optional<std::int32_t> vivify;                 // N
  std::optional<std::int32_t> refresh_below_s;        // R
  std::array<char, 4> ttl_flags{'N', 'T', 'R', 't'};  // As ordered: each sees those before it.
  std::uint64_t delta = 1;                            // D
  std::uint64_t initial = 0;                          // J

  std::optional<std::uint32_t> wait_ms;       // w
  std::optional<std::uint32_t> stale_age_ms;  // a
  std::optional<std::uint32_t> embargo_ms;    // d
  std::optional<std::uint64_t> version;       // V
};

}  // namespace leasehold::memcached
