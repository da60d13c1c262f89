#pragma once

#include "cache/cache.h"
#include "protocol/memcached/command.h"
#include "protocol/memcached/result.h"

// Where memcached's commands become the cache's requests, and its answers their results.
namespace leasehold::memcached {

// One command on its way through the cache.
struct Execution {
  cache::Cache& cache;
  cache::Caller& caller;
  cache::Context& context;
  const Command& command;
  const Key& key;  // Cache::key(command.key).
  bool may_park;   // False when another request is behind this one.

  template <class Request>
  [[nodiscard]] typename Request::Answer ask(const Request& request) const {
    return cache.execute(caller, key, request, context);
  }
  [[nodiscard]] const Moment& now() const { return context.now; }
};

[[nodiscard]] Result execute_get(const Execution& execution);
[[nodiscard]] Result execute_peek(const Execution& execution);
[[nodiscard]] Result execute_change(const Execution& execution);

// If the result is not answered(), execute the same command again, on a wake-up or at its
// resume_at.
[[nodiscard]] inline Result execute(const Execution& execution) {
  if (execution.command.op == Op::get) return execute_get(execution);
  return execution.command.op == Op::peek ? execute_peek(execution) : execute_change(execution);
}

}  // namespace leasehold::memcached
