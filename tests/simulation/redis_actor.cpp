#include "redis_actor.h"

#include <utility>

namespace leasehold::simulation {

using Reply = std::optional<fake::RedisReply>;

RedisActor::RedisActor(World& world, Instant storm_ends)
    : world_(world), dice_(world.dice), storm_ends_(storm_ends) {
  next_task();
}

void RedisActor::select(const Row& row) {
  if (!world_.server.is_open(connection_)) connection_ = world_.server.connect_redis(host_);
  world_.server.send_redis(connection_, {"SELECT", std::to_string(row.database)});
}

void RedisActor::send(const Row& row, const std::vector<Words>& commands, OnReply on_reply) {
  if (dice_.one_in(8)) return send_atomically(row, commands, on_reply);
  select(row);
  for (std::size_t index = 0; index + 1 < commands.size(); ++index)
    world_.server.send_redis(connection_, commands[index]);
  world_.server.send_redis(connection_, commands.back(), std::move(on_reply));
}

void RedisActor::send_atomically(const Row& row, const std::vector<Words>& commands,
                                 const OnReply& on_reply) {
  select(row);
  world_.server.send_redis(connection_, {"MULTI"});
  for (const Words& command : commands) world_.server.send_redis(connection_, command);
  world_.server.send_redis(connection_, {"EXEC"}, [on_reply](const Reply& all) {
    if (on_reply) on_reply(all && all->kind == '*' ? Reply{all->elements.back()} : std::nullopt);
  });
}

std::string RedisActor::other_key() { return "off:other" + std::to_string(dice_.below(1000)); }

void RedisActor::next_task() {
  world_.server.after(dice_.up_to(4ms), [this] {
    finished_ = world_.server.now() >= storm_ends_;
    if (finished_) return;
    std::vector<Row>& rows = dice_.one_in(2) ? world_.rows : world_.other_rows;
    Row& row = rows[dice_.below(rows.size())];
    const std::uint64_t task = dice_.below(100);
    if (task < 6 && world_.may_delete_early(row)) return write_after_deleting(row);
    if (task < 12) return write(row);
    if (task < 18) return disturb(row);
    task < 58 ? read_plainly(row) : read_with_lease(row);
  });
}

RedisActor::Words RedisActor::any_invalidation(const Row& row, std::uint64_t version) {
  const std::string& key = row.key;
  Words words{"LEASE.INVALIDATE", key};
  if (dice_.one_in(10))
    words = {"LEASE.INVALIDATE", key.substr(0, key.size() - dice_.below(3)), "PREFIX"};
  if (world_.replica == Replica::versions) {
    words.insert(words.end(), {"VERSION", std::to_string(version)});
  } else if (world_.replica == Replica::embargo) {
    words.insert(words.end(), {"EMBARGO", std::to_string(kWorstLag.count())});
  } else if (dice_.one_in(row.database == 0 && world_.roomy ? 5000 : 50)) {
    words = {"FLUSHDB"};
  } else if (!dice_.one_in(4)) {
    words = dice_.pick<Words>({{"DEL", key},
                               {"UNLINK", other_key(), key},
                               {"GETDEL", key},
                               {"PEXPIRE", key, "0"},
                               {"GETEX", key, "PXAT", "1"},
                               {"SET", key, "gone", "EXAT", "1"},
                               {"RENAME", key, other_key()}});
  }
  return words;
}

void RedisActor::write(Row& row) {
  const std::uint64_t version = world_.commit(row);
  world_.server.after(dice_.up_to(dice_.one_in(20) ? 100ms : 2ms), [this, &row, version] {
    const Words words = any_invalidation(row, version);
    const bool empties = words.front() == "FLUSHDB" && row.database == 0;
    send(row, {words}, [this, &row, version, empties](const Reply& reply) {
      if (reply && !reply->text.starts_with("OOM")) world_.acknowledge(row, version);
      if (empties) world_.note_emptied();
      next_task();
    });
  });
}

void RedisActor::write_after_deleting(Row& row) {
  const Words words = dice_.pick<Words>(
      {{"DEL", row.key}, {"PEXPIRE", row.key, "0"}, {"LEASE.INVALIDATE", row.key, "PREFIX"}});
  send(row, {words}, [this, &row](const Reply& reply) {
    if (reply && !reply->text.starts_with("OOM")) world_.commit_after_delete(row);
    next_task();
  });
}

void RedisActor::read_with_lease(Row& row) {
  const Duration oldest_stale = dice_.pick({-1ms, -1ms, 5ms, 30ms, 200ms});
  Words words{"LEASE.GET", row.key, "WAIT", dice_.pick({"0", "5", "50", "500"})};
  if (oldest_stale > 0ms)
    words.insert(words.end(), {"STALE", std::to_string(oldest_stale.count())});
  if (dice_.one_in(4))
    std::ranges::copy(dice_.pick<Words>({{"RENEW"}, {"REFRESH", "2000"}}),
                      std::back_inserter(words));
  send(row, {words}, [=, this, &row, needed = world_.needed(row)](const Reply& reply) {
    if (!reply) return next_task();
    const auto& parts = reply->elements;
    if (parts.at(1).kind == '$')
      world_.judge(row, parts[1].text, parts[0].text == "stale", needed, oldest_stale);
    parts.at(2).kind == '$' ? fill(row, parts[2].text) : next_task();
  });
}

void RedisActor::fill(Row& row, const std::string& token) {
  const bool from_replica = world_.replica != Replica::unused && !dice_.one_in(3);
  const Snapshot snapshot = world_.load(row, from_replica ? dice_.up_to(kWorstLag) : 0ms);
  world_.server.after(world_.query_time(), [=, this, &row] {
    Words words{"LEASE.SET", row.key,
                token,       world_.encode(snapshot, false),
                "PX",        dice_.pick({"700", "60000"})};
    if (world_.replica == Replica::versions)
      words.insert(words.end(), {"VERSION", std::to_string(snapshot.position)});
    if (dice_.one_in(10)) lose_connection();
    if (dice_.one_in(20)) send(row, {{"LEASE.RELEASE", row.key, token}});
    if (!dice_.one_in(50)) send(row, {words});
    if (dice_.one_in(20)) send(row, {words});  // A retry, after a reply was lost.
    next_task();
  });
}

void RedisActor::read_plainly(Row& row) {
  const std::string& key = row.key;
  const Words words = dice_.pick<Words>({{"GET", key},
                                         {"GET", key},
                                         {"MGET", key},
                                         {"MGET", other_key(), key},
                                         {"GETEX", key, "EX", "60"}});
  const bool fills = enforces(row.guard) && !dice_.one_in(20);
  send(row, {words}, [=, this, &row, needed = world_.needed(row)](const Reply& reply) {
    if (!reply) return next_task();
    const fake::RedisReply& value = reply->kind == '*' ? reply->elements.back() : *reply;
    if (value.kind == '$') world_.judge(row, value.text, false, needed, -1ms);
    fills&& value.kind == '_' ? fill_plainly(row) : next_task();
  });
}

void RedisActor::fill_plainly(Row& row) {
  const PlainFill fill = world_.begin_plain_fill(row);
  world_.server.after(fill.query, [=, this, &row] {
    if (world_.server.is_open(connection_) && world_.guard_covers(row, fill)) {
      const bool moves = is_pooled(row.guard) && dice_.one_in(2);
      if (moves) lose_connection();
      const std::string& key = row.key;
      const std::string value = world_.encode(fill.snapshot, world_.is_untraceable(row, fill));
      auto commands = dice_.pick<std::vector<Words>>(
          {{{"SET", key, value, "EX", "3"}},
           {{"SET", key, value, "KEEPTTL"}},
           {{"MSET", other_key(), "v", key, value}, {"PERSIST", key}}});
      if (dice_.below(5) < 2 && world_.may_fill_by_add(fill, !moves)) {
        commands =
            dice_.pick<std::vector<Words>>({{{"SETNX", key, value}, {"EXPIRE", key, "3"}},
                                            {{"MSETNX", other_key() + "!", "v", key, value}}});
        if (world_.reads_after_add(row)) commands.push_back({"MGET", key, other_key()});
      }
      send(row, commands);
    }
    next_task();
  });
}

void RedisActor::disturb(Row& row) {
  if (dice_.one_in(2)) {
    send_atomically(
        row,
        {{"RENAME", row.key, "off:aside"}, {"RENAME", "off:aside", row.key}, {"PERSIST", row.key}},
        {});
  } else {
    send(row, {dice_.pick<Words>({{"INCR", row.key + "#"},
                                  {"EXPIRE", row.key, "3", "GT"},
                                  {"DELIFEQ", row.key, "v"}})});
  }
  next_task();
}

}  // namespace leasehold::simulation
