#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "source/database.h"

namespace leasehold::follow::mysql {

// The binary log is not as it should be, or cannot be read on from where the follower was.
class BrokenLog : public source::Error {
 public:
  using source::Error::Error;
};

// The server's own limit for one event.
inline constexpr std::size_t kMaxEventBytes = std::size_t{1} << 30;

[[nodiscard]] inline std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

[[nodiscard]] inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    number = number << 8 | static_cast<unsigned char>(bytes[i]);
  }
  return number;
}

[[nodiscard]] inline bool bit_at(std::string_view bitmap, std::size_t index) {
  return (static_cast<unsigned char>(bitmap[index / 8]) >> index % 8 & 1) != 0;
}

inline void append_little_endian(std::string& bytes, std::uint64_t number, int size) {
  for (int i = 0; i < size; ++i, number >>= 8) bytes += static_cast<char>(number & 0xff);
}

[[nodiscard]] inline std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
  return hex;
}

// Reads from the front of some bytes, and throws BrokenLog at their end.
class Bytes {
 public:
  explicit Bytes(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw BrokenLog("an event of the binary log ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t integer(std::size_t size) { return little_endian(take(size)); }
  std::uint8_t byte() { return static_cast<std::uint8_t>(integer(1)); }
  std::string_view bitmap(std::size_t bits) { return take(bits / 8 + (bits % 8 == 0 ? 0 : 1)); }

  // The protocol's length-encoded integer.
  std::uint64_t packed() {
    switch (const std::uint8_t first = byte()) {
      case 252:
        return integer(2);
      case 253:
        return integer(3);
      case 254:
        return integer(8);
      default:
        return first;
    }
  }

  std::string_view packed_text() { return take(packed()); }

 private:
  std::string_view rest_;
};

}  // namespace leasehold::follow::mysql
