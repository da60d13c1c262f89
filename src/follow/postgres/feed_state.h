#pragma once

#include <optional>
#include <string>

#include "follow/feed.h"
#include "follow/postgres/record.h"

namespace leasehold::follow::postgres {

// The feed's state that outlasts a connection to the source.
struct FeedState {
  FeedStatus status;
  LagMeter lag;
  std::uint64_t events = 0;

  std::optional<Lsn> acknowledged;  // Set once streaming has begun.
  Record record;                    // As this process last read or wrote it.
  std::string server_address;

  bool made_everything = false;  // It found neither a slot nor a publication.
  bool is_stuck = false;         // The stream keeps breaking at one place.
};

}  // namespace leasehold::follow::postgres
