#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Finds the body of a malformed storage line, so that a value is not taken for commands.
namespace leasehold::memcached {

// What a storage line says about the body behind it.
struct AnnouncedBody {
  // Nothing when the line has no usable length. When it is not `certain`, the longest length that
  // the line could mean, and a body may not follow at all.
  std::optional<std::uint64_t> bytes;
  bool certain = false;
  bool whole_key = true;  // The first word is the key: not a part of one, nor a later field.
  bool noreply = false;
};

[[nodiscard]] bool is_storage_verb(std::string_view verb);

// The line, without its end, must begin with a storage verb.
[[nodiscard]] AnnouncedBody announced_body(std::string_view line);

}  // namespace leasehold::memcached
