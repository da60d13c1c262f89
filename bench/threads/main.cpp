// leasehold-bench-threads THREADS KEYS GET_PERCENT POLICY_PREFIXES SECONDS prints how many requests
// a second those threads get from one cache, with no sockets and no parsing.

#include <array>
#include <chrono>
#include <cstdio>
#include <exception>
#include <future>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "cache/cache.h"
#include "shared/system.h"

namespace leasehold::bench {
namespace {

using cache::Cache;

constexpr std::size_t kKeyBytes = 20;
constexpr std::size_t kValueBytes = 100;

struct Workload {
  unsigned threads = 1;
  std::size_t keys = 1;
  unsigned get_percent = 0;
  unsigned policy_prefixes = 0;
  std::chrono::duration<double> duration{};
};

// They begin as the keys do, so that a match cannot dismiss them by their first byte.
Policies policies_with(unsigned prefixes) {
  std::vector<PrefixPolicy> rules;
  rules.reserve(prefixes);
  for (unsigned number = 0; number < prefixes; ++number) {
    rules.push_back({"key:" + std::to_string(number) + ':', {}});
  }
  return Policies{{}, std::move(rules)};
}

// One thread's side of the cache. Like a worker, it prefetches a batch and then executes it.
class Requester {
 public:
  Requester(Cache& cache, cache::CallerId id, Moment now)
      : cache_(cache), caller_(id, "bench"), context_{.now = now}, random_(id) {}
  ~Requester() { cache_.disconnect(caller_, context_); }
  Requester(const Requester&) = delete;
  Requester& operator=(const Requester&) = delete;

  void fill(std::size_t keys) {
    for (std::size_t number = 0; number < keys; ++number) put(key(0, number));
  }

  double requests_a_second(const Workload& workload) {
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> elapsed{};
    std::size_t requests = 0;
    for (; elapsed < workload.duration; elapsed = std::chrono::steady_clock::now() - start) {
      run_batch(workload);
      requests += cache::kBatchSize;
    }
    return static_cast<double>(requests) / elapsed.count();
  }

 private:
  void run_batch(const Workload& workload) {
    std::array<Key, cache::kBatchSize> keys;
    for (std::size_t slot = 0; slot < keys.size(); ++slot) {
      keys.at(slot) = key(slot, random_() % workload.keys);
    }
    cache::Lookahead lookahead = cache_.prefetch(keys);
    for (const Key& each : keys) {
      lookahead.advance();
      random_() % 100 < workload.get_percent ? get(each) : put(each);
    }
  }

  Key key(std::size_t slot, std::size_t number) {
    std::string& text = texts_.at(slot);
    text.assign("key:").append(std::to_string(number)).resize(kKeyBytes, ':');
    return cache_.key(text);
  }

  void get(const Key& key) {
    if (!cache::holds<cache::Hit>(cache_.execute(caller_, key, cache::Get{}, context_))) {
      throw std::runtime_error("a stored key was missed");
    }
  }

  void put(const Key& key) {
    const cache::Put request{.value = {.tail = value_}};
    if (!cache::holds<cache::Stored>(cache_.execute(caller_, key, request, context_))) {
      throw std::runtime_error("a write was refused");
    }
  }

  Cache& cache_;
  cache::Caller caller_;
  cache::Context context_;
  std::mt19937_64 random_;
  std::array<std::string, cache::kBatchSize> texts_;
  const std::string value_ = std::string(kValueBytes, 'v');
};

double requests_a_second(const Workload& workload) {
  const Moment now = Clock{}.now();
  const std::size_t memory =
      (std::size_t{64} << 20) + 3 * workload.keys * (kKeyBytes + kValueBytes);
  Cache cache{{.memory_bytes = memory, .threads = workload.threads},
              policies_with(workload.policy_prefixes),
              now};
  Requester{cache, workload.threads + 1, now}.fill(workload.keys);

  std::vector<std::future<double>> rates;
  for (cache::CallerId id = 1; id <= workload.threads; ++id) {
    rates.push_back(std::async(std::launch::async, [&, id] {
      return Requester{cache, id, now}.requests_a_second(workload);
    }));
  }
  double total = 0;
  for (auto& rate : rates) total += rate.get();
  return total;
}

}  // namespace
}  // namespace leasehold::bench

int main(int argc, char** argv) try {
  using namespace leasehold::bench;
  if (argc != 6)
    throw std::invalid_argument("give THREADS KEYS GET_PERCENT POLICY_PREFIXES SECONDS");
  const Workload workload{number_argument<unsigned>(argv[1]), number_argument<std::size_t>(argv[2]),
                          number_argument<unsigned>(argv[3]), number_argument<unsigned>(argv[4]),
                          std::chrono::duration<double>{number_argument<double>(argv[5])}};
  if (workload.threads == 0 || workload.keys == 0 || !(workload.duration.count() > 0)) {
    throw std::invalid_argument("THREADS, KEYS and SECONDS must be above 0");
  }
  std::printf("%.0f\n", requests_a_second(workload));
} catch (const std::exception& error) {
  std::fprintf(stderr, "leasehold-bench-threads: %s\n", error.what());
  return 1;
}
