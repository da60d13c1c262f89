#pragma once

#include <functional>

#include "world.h"

namespace leasehold::simulation {

// A client that does one task at a time, each chosen at random, until the end of the storm. It
// keeps the promise's conditions, and is otherwise as awkward as it can be.
class Actor {
 public:
  Actor(World& world, Instant storm_ends);

  [[nodiscard]] bool finished() const { return finished_; }
  void lose_connection() { world_.server.close(connection_); }

 private:
  void next_task();
  void write(Row& row);
  void write_after_deleting(Row& row);
  void read_with_lease(Row& row, const Command& command);
  void read_plainly(Row& row);
  void fill(Row& row, Dialect dialect, const fake::Answer& answer);
  void fill_plainly(Row& row);
  void disturb(Row& row);
  // Sends the command for hundreds of other keys, which overflows a table or the memory.
  void flood(Command command, const std::string& prefix, int count = 400);
  void flood_with_floors();
  void flood_with_prefixes();
  // Whether it is time for a flush, which comes that often unless the world is roomy.
  [[nodiscard]] bool flushes(std::uint64_t odds);

  [[nodiscard]] Command any_leased_read();
  [[nodiscard]] Command any_invalidation(std::uint64_t version);
  fake::Server::Connection connection();
  void send(const Command& command);

  World& world_;
  Dice& dice_;
  Instant storm_ends_;
  const std::string host_ = world_.any_host();
  fake::Server::Connection connection_ = 0;
  bool finished_ = false;
};

}  // namespace leasehold::simulation
