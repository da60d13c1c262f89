#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <string_view>

#include "model/value.h"
#include "protocol/output.h"

namespace leasehold::protocol {

// Writes one answer into an Output, having checked for room once.
class ReplyWriter {
 public:
  // Enough for any answer's numbers, flags and fixed words, and a key of 250 bytes.
  static constexpr std::size_t kFixedBytes = 512;

  // `more_bytes` covers whatever else will be written: a value's tail, for one.
  explicit ReplyWriter(Output& output, std::size_t more_bytes = 0)
      : output_(output), at_(output.reserve(kFixedBytes + more_bytes)) {}
  ReplyWriter(const ReplyWriter&) = delete;
  ReplyWriter& operator=(const ReplyWriter&) = delete;
  ~ReplyWriter() { output_.commit(at_); }

  template <typename... Parts>
  [[gnu::always_inline]] void write(const Parts&... parts) {
    (put(parts), ...);
  }

  template <std::unsigned_integral Number>
  void big_endian(Number number) {
#pragma GCC unroll 8
    for (std::size_t index = 0; index < sizeof number; ++index) {
      at_[index] = static_cast<char>(number >> 8 * (sizeof number - 1 - index));
    }
    at_ += sizeof number;
  }

 private:
  static constexpr std::size_t kLongestNumber = 20;

  void put(char letter) { *at_++ = letter; }

  template <std::size_t size>
  void put(const char (&literal)[size]) {
    std::memcpy(at_, literal, size - 1);
    at_ += size - 1;
  }

  void put(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(at_, bytes.data(), bytes.size());
    at_ += bytes.size();
  }

  template <std::integral Number>
  void put(Number number) {
    at_ = std::to_chars(at_, at_ + kLongestNumber, number).ptr;
  }

  void put(const Value& value) {
    if (value.shared) [[unlikely]] {
      output_.commit(at_);
      output_.append(value);
      at_ = output_.reserve(kFixedBytes);
    } else {
      put(value.tail);
    }
  }

  Output& output_;
  char* at_;
};

}  // namespace leasehold::protocol
