#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/connections/protocol.h"

namespace leasehold::client {

// One of memcached's meta commands. Nothing a user wrote can become its syntax.
class MetaRequest {
 public:
  // `mg` or `md`.
  MetaRequest(std::string_view command, std::string_view key);
  // `ms`. The cell must outlive the request.
  MetaRequest(std::string_view key, const Cell& cell, Seconds ttl);

  MetaRequest& flags(std::string_view letters);
  MetaRequest& flag(char letter, std::uint64_t number);
  MetaRequest& compare(std::string_view token);

  void append_to(std::string& output) const;

 private:
  std::string line_;
  const Cell* cell_ = nullptr;
};

struct MetaReply {
  bool success = false;  // `HD` or `VA`.
  Cell cell;
  std::string cas;
  std::uint64_t floor = 0;
  bool won = false;    // W
  bool taken = false;  // Z
  bool stale = false;  // X

  // Whether this is a current value. memcached's placeholder is an empty item marked W or Z.
  [[nodiscard]] bool is_value() const {
    const bool placeholder = (won || taken) && cell.bytes.empty() && cell.flags == 0;
    return success && !stale && !placeholder;
  }
};

// Pipelined. `grace` is how long the requests allow the server to wait.
std::vector<MetaReply> exchange_meta(Connection& connection, std::span<const MetaRequest> requests,
                                     Milliseconds grace = {});

// What memcached takes for a TTL: beyond 30 days, a Unix time.
[[nodiscard]] std::uint64_t to_exptime(Seconds ttl);

// Removes the first word from `text`.
[[nodiscard]] std::string_view take_word(std::string_view& text);

// Whether a line says that the same command may succeed in a moment.
[[nodiscard]] bool is_busy(std::string_view line);

// Every item's CAS value on a memcached that runs with -C. No `ms C` stores there.
inline constexpr std::string_view kNoCas = "0";
[[noreturn]] void throw_without_cas(const Address& server);

// Throws the Error that fits a line of the text protocol which the caller did not expect.
[[noreturn]] void throw_unexpected(const Connection& connection, std::string_view line);

}  // namespace leasehold::client
