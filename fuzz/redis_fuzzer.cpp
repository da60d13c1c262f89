#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "cache/redis_peer.h"

namespace leasehold {
namespace {

using namespace std::chrono_literals;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

// The replies to the input, sent that many bytes at a time to a cache that holds one value.
std::string transcript(std::string_view input, std::size_t step, bool needs_login) {
  constexpr std::size_t kMemory = std::size_t{2} << 20;
  cache::Context context{.now = {Instant{1h}, 1'800'000'000s}};
  cache::Cache cache{
      {.memory_bytes = kMemory, .max_item_bytes = 40'000, .threads = 1}, Policies{}, context.now};
  cache::Caller caller{1, "fuzzer"};
  std::ignore = cache.execute(caller, cache.key("k"), cache::Put{{.tail = "v"}}, context);
  redis::Host host{cache, {kMemory}};
  bool logged_in = !needs_login;
  if (needs_login) {
    host.hooks.login = [&](auto /*user*/, auto password) {
      logged_in |= password == "open sesame";
      return password == "open sesame";
    };
  }
  std::string replies;
  {
    fake::RedisPeer peer{host, caller, context};
    for (std::size_t at = 0; at < input.size() && !peer.closed(); at += step) {
      peer.receive(input.substr(at, step));
      require(host.memory.lent_bytes() <= host.memory.limit_bytes() + (32 << 10),
              "it held too much");
      // A long reply keeps the next one waiting until it has been taken.
      for (int turns = 0; turns < 1000 && peer.progress().state == redis::Progress::State::deferred;
           ++turns) {
        replies += peer.take_replies();
        peer.receive();
      }
    }
    replies += peer.take_replies();
  }
  if (!logged_in) {
    const Counters counters = cache.stats().counters;  // Storing the first value counted twice.
    require(std::reduce(counters.values.begin(), counters.values.end()) == 2,
            "served before login");
  }
  cache.disconnect(caller, context);
  require(host.memory.lent_bytes() == 0, "memory was not given back");
  return replies;
}

// `~` stands for many bytes, so that a short input can be a long request.
std::string expand(std::string_view input) {
  constexpr std::size_t kMostExpanded = 12;
  std::string bytes;
  std::size_t expanded = 0;
  for (const char byte : input)
    bytes.append(byte == '~' && expanded++ < kMostExpanded ? 10'000 : 1, byte);
  return bytes;
}

}  // namespace
}  // namespace leasehold

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace leasehold;
  const std::string input = expand({reinterpret_cast<const char*>(data), size});
  const std::size_t step = 1 + input.size() / (1 + std::hash<std::string>{}(input) % 200);
  const std::string whole = transcript(input, input.size(), false);
  // A read at the end of a piece may park, and then answers what it finds a little later.
  const bool may_park =
      !std::ranges::search(input, std::string_view{"wait"}, {}, redis::to_lower).empty();
  require(whole == transcript(input, step, false) || may_park,
          "splitting the input changed the replies");
  transcript(input, step, true);
  return 0;
}
