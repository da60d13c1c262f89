#include "actors.h"

#include <algorithm>
#include <utility>

namespace leasehold::simulation {

Actor::Actor(World& world, Instant storm_ends)
    : world_(world), dice_(world.dice), storm_ends_(storm_ends) {
  next_task();
}

fake::Server::Connection Actor::connection() {
  if (!world_.server.is_open(connection_)) connection_ = world_.server.connect(host_);
  return connection_;
}

void Actor::send(const Command& command) {
  world_.server.send(connection(), command, [](const fake::Answer&) {});
}

void Actor::next_task() {
  world_.server.after(dice_.up_to(4ms), [this] {
    finished_ = world_.server.now() >= storm_ends_;
    if (finished_) return;
    Row& row = world_.rows[dice_.below(world_.rows.size())];
    const std::uint64_t task = dice_.below(100);
    if (task < 6 && world_.may_delete_early(row)) return write_after_deleting(row);
    if (task < 12) return write(row);
    if (task < 15) return disturb(row);
    if (task < 55) return read_plainly(row);
    read_with_lease(row, any_leased_read());
  });
}

Command Actor::any_invalidation(std::uint64_t version) {
  Command command = dice_.pick<Command>({{.op = Op::remove},
                                         {.op = Op::remove},
                                         {.op = Op::remove, .mark_stale = true},
                                         {.op = Op::remove, .mark_stale = true, .exptime = 1}});
  command.dialect = Dialect::meta;
  if (dice_.one_in(10)) command = {.op = Op::remove_prefix};
  if (world_.replica == Replica::versions) {
    command.version = version;
  } else if (world_.replica == Replica::embargo) {
    command.embargo_ms = kWorstLag.count();
  } else if (dice_.one_in(2)) {
    command = dice_.pick<Command>({{.op = Op::remove},
                                   {.op = Op::set, .exptime = -1},
                                   {.op = Op::set, .failed = true},
                                   {.op = Op::touch, .exptime = -1}});
  }
  return command;
}

void Actor::write(Row& row) {
  const std::uint64_t version = world_.commit(row);
  world_.server.after(dice_.up_to(dice_.one_in(20) ? 100ms : 2ms), [this, &row, version] {
    Command command = any_invalidation(version);
    command.key = row.key;
    if (command.op == Op::remove_prefix) command.key.remove_suffix(dice_.below(3));
    const auto acknowledge = [this, &row, version](const fake::Answer& answer) {
      if (!answer.lost) world_.acknowledge(row, version);
      next_task();
    };
    if (world_.replica == Replica::unused && flushes(50)) {
      world_.flush();
      acknowledge({});
    } else {
      world_.server.send(connection(), command, acknowledge);
    }
  });
}

void Actor::write_after_deleting(Row& row) {
  Command command = any_invalidation(0);
  command.key = row.key;
  world_.server.send(connection(), command, [this, &row](const fake::Answer& answer) {
    if (!answer.lost) world_.commit_after_delete(row);
    next_task();
  });
}

bool Actor::flushes(std::uint64_t odds) { return dice_.one_in(world_.roomy ? 100 * odds : odds); }

Command Actor::any_leased_read() {
  if (dice_.one_in(5)) return {.dialect = Dialect::mcrouter};
  Command command{.dialect = Dialect::meta};
  if (dice_.one_in(4)) command.refresh_below_s = 2;
  if (dice_.one_in(4)) {
    command.vivify = dice_.pick({1, 30});
    return command;
  }
  command.wait_ms = dice_.pick({0, 5, 50, 500});
  if (dice_.one_in(3)) command.stale_age_ms = dice_.pick({5, 30, 200});
  return command;
}

void Actor::read_with_lease(Row& row, const Command& command) {
  world_.read(connection(), row, command,
              [this, &row, dialect = command.dialect](const fake::Answer& answer) {
                const bool public_token =
                    answer.busy && answer.cas != 0 && (answer.stale || answer.text.empty());
                if (answer.granted || (public_token && dice_.one_in(4))) {
                  fill(row, dialect, answer);
                } else {
                  next_task();
                }
              });
}

void Actor::fill(Row& row, Dialect dialect, const fake::Answer& answer) {
  const bool from_replica = world_.replica != Replica::unused && !dice_.one_in(3);
  const Snapshot snapshot = world_.load(row, from_replica ? dice_.up_to(kWorstLag) : 0ms);
  world_.server.after(world_.query_time(), [=, this, &row, token = answer.cas] {
    const std::string value = world_.encode(snapshot, false);
    Command command{.op = Op::set,
                    .dialect = dialect,
                    .key = row.key,
                    .value = value,
                    .exptime = dice_.pick({0, 1, 3}),
                    .cas = token};
    if (dialect == Dialect::meta) {
      command.mark_stale = dice_.one_in(4);
      if (world_.replica == Replica::versions) command.version = snapshot.position;
    }
    if (dice_.one_in(20)) {
      send({.op = Op::release, .dialect = Dialect::meta, .key = row.key, .cas = token});
    }
    if (!dice_.one_in(50)) send(command);
    if (dice_.one_in(20)) send(command);  // A retry, after a reply was lost.
    next_task();
  });
}

void Actor::read_plainly(Row& row) {
  Command command{.op = dice_.one_in(20) ? Op::peek : Op::get,
                  .dialect = dice_.pick({Dialect::classic, Dialect::classic, Dialect::meta}),
                  .one_of_many = dice_.one_in(10)};
  if (dice_.one_in(20)) command.exptime = 60;
  const bool fills = enforces(row.guard) && command.op == Op::get && !dice_.one_in(20);
  world_.read(connection(), row, command, [this, &row, fills](const fake::Answer& answer) {
    if (answer.granted) return fill(row, Dialect::meta, answer);
    if (fills && answer.status == Status::absent && !answer.lost) return fill_plainly(row);
    next_task();
  });
}

void Actor::fill_plainly(Row& row) {
  const PlainFill fill = world_.begin_plain_fill(row);
  const bool floods = dice_.one_in(300);
  if (floods) flood({.one_of_many = true}, "exclusive:", 1200);
  world_.server.after(fill.query, [=, this, &row] {
    if (world_.server.is_open(connection_) && world_.guard_covers(row, fill)) {
      const bool moves = is_pooled(row.guard) && dice_.one_in(2);
      if (moves) lose_connection();
      const std::string value = world_.encode(fill.snapshot, world_.is_untraceable(row, fill));
      const bool adds = dice_.one_in(2) && world_.may_fill_by_add(fill, !moves && !floods);
      send({.op = adds ? Op::add : Op::set,
            .key = row.key,
            .value = value,
            .exptime = dice_.pick({0, 1, 3})});
      if (adds && world_.reads_after_add(row)) send({.one_of_many = true, .key = row.key});
    }
    next_task();
  });
}

void Actor::disturb(Row& row) {
  static const std::string bulk(9'000, 'x');
  switch (dice_.below(60)) {
    case 0:
      flood({.dialect = Dialect::meta, .wait_ms = 0}, "off:");
      break;
    case 1:
      flood_with_floors();
      break;
    case 2:
      flood({.one_of_many = true}, dice_.pick({"pooled:", "pooled-strict:"}));
      break;
    case 3:
      if (!world_.roomy) flood({.op = Op::set, .value = bulk}, "off:");
      break;
    case 4:
      if (flushes(1)) world_.flush(dice_.pick({0, 1}));
      break;
    case 5:
      flood({.op = Op::remove}, dice_.pick({"exclusive:", "pooled:", "pooled-strict:"}));
      break;
    case 6:
      flood_with_prefixes();
      break;
    default:
      send(
          {.op = dice_.pick({Op::remove, Op::touch, Op::decrement}), .key = row.key, .exptime = 3});
  }
  next_task();
}

void Actor::flood(Command command, const std::string& prefix, int count) {
  for (int sent = 0; sent < count; ++sent) {
    const std::string key = prefix + "x" + std::to_string(dice_.below(100'000));
    command.key = key;
    send(command);
  }
}

void Actor::flood_with_floors() {
  const Command raise{.op = Op::remove, .dialect = Dialect::meta, .version = 1};
  const int count = dice_.one_in(10) ? 8000 : 400;
  flood(raise, "off:", count);
  for (const char* shape : {":1:user_", ":1:album_"}) flood(raise, shape, count / 20);
}

// These may be answered late, so they have a connection to themselves.
void Actor::flood_with_prefixes() {
  const fake::Server::Connection own = std::exchange(connection_, world_.server.connect());
  Command command{.op = Op::remove_prefix, .dialect = Dialect::meta};
  if (dice_.one_in(2)) command.version = 1;
  flood(command, dice_.pick({"off:", "exclusive:", "pooled:"}));
  connection_ = own;
  world_.prefixes_flooded_at = world_.server.now();
}

}  // namespace leasehold::simulation
