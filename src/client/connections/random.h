#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// Both throw Error if OpenSSL has no random bytes.
namespace leasehold::client {

[[nodiscard]] std::uint64_t random_bits();

inline constexpr std::size_t kRandomTextBytes = 16;
[[nodiscard]] std::string random_text();

}  // namespace leasehold::client
