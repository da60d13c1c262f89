#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "cache/cache.h"

namespace leasehold::cache {

using namespace std::chrono_literals;

inline constexpr Moment kStart{Instant{1h}, 1'800'000'000s};

// One caller that asks in the cache's own words, with no protocol between.
struct Direct {
  explicit Direct(Cache& shared, CallerId id = 1) : cache(shared), caller(id, "direct") {}
  ~Direct() { cache.disconnect(caller, context); }

  template <class Request>
  typename Request::Answer ask(const Key& key, const Request& request) {
    return cache.execute(caller, key, request, context);
  }
  bool put(const Key& key, std::string_view value, Instant expires_at = kNever) {
    return holds<Stored>(ask(key, Put{{.tail = value}, {.expires_at = expires_at}}));
  }
  std::optional<std::string> peek(const Key& key) {
    const Peek::Answer answer = ask(key, Peek{});
    if (!holds<Hit>(answer)) return std::nullopt;
    return std::get<Hit>(answer).entry.value.to_string();
  }

  Cache& cache;
  Caller caller;
  Context context{.now = kStart};
};

}  // namespace leasehold::cache
