#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <string_view>

#include "base/key_spelling.h"
#include "model/result.h"
#include "protocol/memcached/packet.h"
#include "protocol/memcached/request.h"
#include "protocol/output.h"

// What the writers of the three protocols share.
namespace leasehold::protocol {

// Writes one answer into an Output, having checked for room once.
class Pen {
 public:
  // Enough for any answer's key, numbers, flags and fixed words.
  static constexpr std::size_t kFixedBytes = 512;

  // `more_bytes` covers whatever else will be written: a value's tail, for one.
  explicit Pen(Output& output, std::size_t more_bytes = 0)
      : output_(output), at_(output.reserve(kFixedBytes + more_bytes)) {}
  Pen(const Pen&) = delete;
  Pen& operator=(const Pen&) = delete;
  ~Pen() { output_.commit(at_); }

  template <typename... Parts>
  [[gnu::always_inline]] void write(const Parts&... parts) {
    (put(parts), ...);
  }

  void base64(std::string_view bytes) { put(std::string_view{encode_base64(bytes)}); }

  template <std::unsigned_integral Number>
  void big_endian(Number number) {
    store_big_endian(number, at_);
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

void write_text_result(const Request& request, const Result& result, const Moment& now,
                       Output& output);
void write_meta_result(const Request& request, const Result& result, Output& output);
void write_binary_result(const Request& request, const Result& result, Output& output);

// A packet with no extras. An error with neither key nor value carries its usual text.
void write_packet(const Request& request, PacketStatus status, std::string_view key,
                  std::string_view value, Output& output);

}  // namespace leasehold::protocol
