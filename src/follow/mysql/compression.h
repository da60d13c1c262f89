#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "follow/mysql/events.h"

// Both throw BrokenLog.
namespace leasehold::follow::mysql {

// A statement or row images that MariaDB has compressed, under log_bin_compress.
[[nodiscard]] std::string inflate(std::string_view compressed);

// Holds one event at a time, however large the transaction.
void for_each_event(const Payload& payload, const std::function<void(std::string_view)>& take);

}  // namespace leasehold::follow::mysql
