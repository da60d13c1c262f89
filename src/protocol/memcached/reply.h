#pragma once

#include <string_view>

#include "model/clock.h"
#include "model/listed_item.h"
#include "protocol/memcached/request.h"
#include "protocol/memcached/result.h"
#include "protocol/output.h"

// Answers, in the protocol of the request. Each honours noreply and quiet commands. The comments on
// Kind say which of them answer what.
namespace leasehold::memcached {

using protocol::Output;

// The memcached release whose behaviour `version` promises.
inline constexpr std::string_view kMemcachedVersion = "1.6.45";

// The result must be answered.
void write_result(const Request& request, const Result& result, const Moment& now, Output& output);

// The request's canned answer: OK, RESET, an error, or nothing.
void write_done(const Request& request, Output& output);

// Refuses an administrative request. `line` is the whole text answer without its end, such as
// "ERROR" for an unknown group of statistics.
void write_failure(const Request& request, std::string_view line, Output& output);

void write_stat(const Request& request, std::string_view name, std::string_view value,
                Output& output);
void write_item(const Request& request, const ListedItem& item, Output& output);
void write_end(const Request& request, Output& output);

}  // namespace leasehold::memcached
