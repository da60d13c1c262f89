#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace leasehold::training {

// Requests such as applications send, in no one workload's proportions: every protocol and kind of
// command, hot and cold keys, and values from a counter to a page.
class Traffic {
 public:
  // Each appends one request.
  void text(std::string& out);
  void meta(std::string& out);
  void binary(std::string& out);
  void redis(std::string& out);
  // A write and a read of a value too large to travel with others.
  void large(std::string& out);
  // Appends a fill for each lease in these replies to meta().
  void fill(std::string_view replies, std::string& out);

  // The same for redis().
  void fill_redis(std::string_view replies, std::string& out);

  [[nodiscard]] std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  [[nodiscard]] std::string key();
  [[nodiscard]] std::string counter_key();
  [[nodiscard]] std::string value();
  [[nodiscard]] std::string exptime();

  std::mt19937_64 random_{1};
};

// A request with no effect, and the reply that then ends a batch.
struct Terminator {
  std::string request;
  std::string reply;
};
enum class Wire : std::uint8_t { text, binary, redis };
[[nodiscard]] Terminator terminator(Wire wire);

}  // namespace leasehold::training
