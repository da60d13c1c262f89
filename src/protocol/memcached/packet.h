#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

// The layout of the binary protocol.
namespace leasehold::memcached {

inline constexpr char kRequestMagic = '\x80';
inline constexpr char kResponseMagic = '\x81';
inline constexpr std::size_t kPacketHeaderBytes = 24;

enum class Opcode : std::uint8_t {
  get = 0x00,
  set = 0x01,
  add = 0x02,
  replace = 0x03,
  remove = 0x04,
  increment = 0x05,
  decrement = 0x06,
  quit = 0x07,
  flush = 0x08,
  noop = 0x0a,
  version = 0x0b,
  get_with_key = 0x0c,
  append = 0x0e,
  prepend = 0x0f,
  stat = 0x10,
  touch = 0x1c,
  get_and_touch = 0x1d,
  sasl_list = 0x20,
  sasl_auth = 0x21,
  sasl_step = 0x22,
  get_and_touch_with_key = 0x23,
};

// The command of which `opcode` is the quiet form, or else `opcode` itself.
[[nodiscard]] constexpr Opcode loud_opcode(std::uint8_t opcode) {
  constexpr std::uint8_t kQuietSet = 0x11;
  constexpr std::uint8_t kQuietFlush = 0x18;
  if (opcode >= kQuietSet && opcode <= kQuietFlush) return static_cast<Opcode>(opcode - 0x10);
  // clang-format off
  switch (opcode) {
    case 0x09: return Opcode::get;
    case 0x0d: return Opcode::get_with_key;
    case 0x19: return Opcode::append;
    case 0x1a: return Opcode::prepend;
    case 0x1e: return Opcode::get_and_touch;
    case 0x24: return Opcode::get_and_touch_with_key;
    default: return static_cast<Opcode>(opcode);
  }
  // clang-format on
}

enum class PacketStatus : std::uint16_t {
  ok = 0x00,
  not_found = 0x01,
  exists = 0x02,
  too_large = 0x03,
  invalid = 0x04,
  not_stored = 0x05,
  not_numeric = 0x06,
  not_allowed = 0x20,
  unknown_command = 0x81,
  out_of_memory = 0x82,
};

template <std::unsigned_integral Number>
[[nodiscard]] Number load_big_endian(const char* bytes) {
  Number number = 0;
#pragma GCC unroll 8
  for (std::size_t index = 0; index < sizeof number; ++index) {
    number = static_cast<Number>(number << 8 | static_cast<unsigned char>(bytes[index]));
  }
  return number;
}

}  // namespace leasehold::memcached
