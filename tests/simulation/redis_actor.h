#pragma once

#include <functional>
#include <vector>

#include "world.h"

namespace leasehold::simulation {

// An Actor that speaks the Redis protocol, about the rows that the others use and those of another
// database.
class RedisActor {
 public:
  RedisActor(World& world, Instant storm_ends);

  [[nodiscard]] bool finished() const { return finished_; }
  void lose_connection() { world_.server.close(connection_); }

 private:
  using Words = fake::RedisWords;
  using OnReply = fake::Server::OnRedisReply;

  void next_task();
  void write(Row& row);
  void write_after_deleting(Row& row);
  void read_with_lease(Row& row);
  void fill(Row& row, const std::string& token);
  void read_plainly(Row& row);
  void fill_plainly(Row& row);
  void disturb(Row& row);

  [[nodiscard]] Words any_invalidation(const Row& row, std::uint64_t version);
  [[nodiscard]] std::string other_key();
  // In the row's database, and now and then in a transaction. Calls back with the last reply.
  void send(const Row& row, const std::vector<Words>& commands, OnReply on_reply = {});
  void send_atomically(const Row& row, const std::vector<Words>& commands, const OnReply& on_reply);
  void select(const Row& row);

  World& world_;
  Dice& dice_;
  Instant storm_ends_;
  const std::string host_ = world_.any_host();
  fake::Server::Connection connection_ = 0;
  bool finished_ = false;
};

}  // namespace leasehold::simulation
