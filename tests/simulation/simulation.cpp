#include "simulation.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "actors.h"
#include "bystander.h"
#include "redis_actor.h"
#include "world.h"

namespace leasehold::simulation {
namespace {

constexpr Duration kCalmQuery = 20ms;

void storm(World& world) {
  const Instant end = world.server.now() + 10s;
  std::deque<Actor> actors;
  while (actors.size() < 16) actors.emplace_back(world, end);
  std::deque<RedisActor> redis_actors;
  const std::size_t redis_count = world.dice.pick({0, 6, 6});
  while (redis_actors.size() < redis_count) redis_actors.emplace_back(world, end);
  std::optional<Bystander> bystander;
  if (world.roomy) bystander.emplace(world, end);
  while (world.server.now() < end) {
    world.server.advance(world.dice.up_to(100ms));
    if (world.dice.one_in(world.roomy ? 1000 : 100)) world.restart();
    if (world.replica == Replica::unused && world.dice.one_in(world.roomy ? 1000 : 100))
      world.freeze();
    const std::size_t loser = world.dice.below(actors.size() + redis_count);
    loser < redis_count ? redis_actors[loser].lose_connection()
                        : actors[loser - redis_count].lose_connection();
  }
  while (!std::ranges::all_of(actors, &Actor::finished) ||
         !std::ranges::all_of(redis_actors, &RedisActor::finished)) {
    if (world.server.now() > end + 80s) throw Violation{"a request was never answered"};
    world.server.advance(100ms);
  }
  world.server.advance(3s);  // Abandoned leases, embargoes and a delayed flush run out.
  if (bystander) bystander->check_all();
}

// Reads until `end` as a well-behaved client does, and must never wait longer than two fills.
void read_calmly(World& world, Row& row, fake::Server::Connection connection, Instant end) {
  const Instant began = world.server.now();
  if (began >= end) return;
  const auto again = [=, &world, &row] { read_calmly(world, row, connection, end); };
  const auto on_answer = [=, &world, &row](const fake::Answer& answer) {
    const Duration longest = 2 * (kCalmQuery + kSlowestWakeup) + kSlowestWakeup +
                             std::max(world.policy.lease_pace, world.policy.lease_min_interval);
    if (answer.busy || world.server.now() - began > longest)
      world.fail(row.key, "a reader starved");
    if (!answer.granted) return world.server.after(1ms + world.dice.up_to(4ms), again);
    world.server.after(kCalmQuery, [=, &world, &row, snapshot = world.load(row, 0ms)] {
      const std::string value = world.encode(snapshot, false);
      world.server.send(connection,
                        {.op = Op::set,
                         .dialect = Dialect::meta,
                         .key = row.key,
                         .value = value,
                         .cas = answer.cas,
                         .version = snapshot.position},
                        [=](const fake::Answer&) { again(); });
    });
  };
  world.read(connection, row, {.dialect = Dialect::meta, .wait_ms = 2000}, on_answer);
}

void write_faster_than_fills(World& world) {
  Row& row = world.rows[world.dice.below(world.rows.size())];
  const Instant end = world.server.now() + 500ms;
  for (int reader = 0; reader < 16; ++reader) read_calmly(world, row, world.server.connect(), end);
  const fake::Server::Connection writer = world.server.connect();
  while (world.server.now() < end) {
    const std::uint64_t version = world.commit(row);
    world.server.send(writer, {.op = Op::remove, .key = row.key}, [](const fake::Answer&) {});
    world.acknowledge(row, version);
    world.server.advance(world.dice.up_to(5ms));
  }
  world.server.advance(3s);
}

// In the storm another writer's delete soon hides a repeat that is missing.
void delete_before_commit(World& world) {
  Row& row = world.rows[world.dice.below(world.rows.size())];
  if (world.policy.delete_again_after == 0ms || row.guard == GuardMode::off) return;
  for (const Op op : {Op::remove, Op::remove_prefix, Op::remove}) {
    world.server.send(world.server.connect(), {.op = op, .key = row.key},
                      [&](const fake::Answer&) { world.commit_after_delete(row); });
    read_calmly(world, row, world.server.connect(), world.server.now() + 300ms);
    world.server.advance(3s);
  }
}

void settle(World& world) {
  const Instant end = world.server.now() + 1ms;
  for (Row& row : world.rows) {
    const fake::Server::Connection connection = world.server.connect();
    // A value that is still cached must not reach the end of its TTL before it is looked for.
    world.read(connection, row, {.op = Op::peek}, [&](const fake::Answer& answer) {
      if (answer.status != Status::ok) return;
      world.server.send(connection, {.op = Op::touch, .key = row.key, .exptime = 0},
                        [](const fake::Answer&) {});
    });
    read_calmly(world, row, connection, end);
  }
  world.server.advance(kCalmQuery);
  for (const Row& row : world.rows) {
    world.read(world.server.connect(), row, {.op = Op::peek}, [&](const fake::Answer& answer) {
      if (answer.status != Status::ok)
        world.fail(row.key, "it could not be cached once faults stopped");
    });
  }
  if (world.server.cache().stats().parked_readers != 0) throw Violation{"a reader is still parked"};
}

}  // namespace

Tally simulate(std::uint64_t seed) {
  World world{seed};
  storm(world);
  write_faster_than_fills(world);
  delete_before_commit(world);
  settle(world);
  return {world.server.operations(), world.answers_judged, world.bystander_writes,
          world.bystander_writes_harmed};
}

}  // namespace leasehold::simulation
