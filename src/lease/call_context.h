#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/clock.h"

namespace leasehold::lease {

using CallerId = std::uint64_t;
// Stands for a client's address without its port, which all connections of a pool share.
using PeerId = std::uint32_t;
// A client's address, which records keep after it has gone. Null for the server itself.
using Address = std::shared_ptr<const std::string>;

// Who calls, when, and whom that wakes.
struct CallContext {
  Moment now;  // Never earlier than in the shard's previous call.
  CallerId caller = 0;
  const Address* caller_address = nullptr;
  std::vector<CallerId>& wakeups;

  [[nodiscard]] Address address() const { return caller_address ? *caller_address : nullptr; }
};

}  // namespace leasehold::lease
