#include "bystander.h"

namespace leasehold::simulation {
namespace {

constexpr std::int32_t kTtlSeconds = 3600;
// The guard may harm under one unrelated write in 1,000, and a run makes about 2,000.
constexpr std::uint64_t kMostApproximationErrors = 2;

}  // namespace

Bystander::Bystander(World& world, Instant storm_ends)
    : world_(world), dice_(world.dice), storm_ends_(storm_ends) {
  next_task();
}

// Nobody else loads its keys, so nothing it asks has to wait.
fake::Answer Bystander::ask_on(fake::Server::Connection& connection, const Command& command) {
  if (!world_.server.is_open(connection)) connection = world_.server.connect();
  std::optional<fake::Answer> answer;
  world_.server.send(connection, command, [&](const fake::Answer& given) { answer = given; });
  if (!answer) world_.fail(command.key, "a bystander was kept waiting");
  return *answer;
}

void Bystander::next_task() {
  world_.server.after(dice_.up_to(10ms), [this] {
    if (world_.server.now() >= storm_ends_) return;
    next_task();
    if (!kept_.empty()) {
      const Kept& earlier = kept_[dice_.below(kept_.size())];
      if (const std::string fault = fault_of(earlier); !fault.empty()) {
        world_.fail(earlier.key, fault);
      }
    }
    // Lookups that never fill pile up on a connection that lives long.
    for (int count = dice_.one_in(500) ? 1000 : 1; count > 0; --count) {
      ask({.one_of_many = true, .key = "exclusive:x" + std::to_string(dice_.below(100'000))});
    }
    if (dice_.one_in(10)) look_up_twice();
    if (dice_.one_in(10)) {
      const std::string session =
          ":1:django.contrib.sessions.cache00" + std::to_string(++keys_made_);
      return fill_with_lease({session, GuardMode::exclusive, world_.server.now()});
    }

    const GuardMode guard = kModes.at(dice_.below(kModes.size()));
    const Kept kept{bystander_prefix(guard) + std::to_string(++keys_made_), guard,
                    world_.server.now()};
    if (dice_.one_in(3)) return fill_with_lease(kept);
    if (dice_.one_in(10) && (guard == GuardMode::exclusive || guard == GuardMode::pooled_strict)) {
      return start_counter(kept);
    }
    if (dice_.one_in(10)) {  // No repeat takes a lock, or anything under `off`.
      ask({.op = Op::remove, .key = kept.key});
      return store(kept, {.op = guard == GuardMode::off ? Op::set : Op::add});
    }
    if (dice_.one_in(2)) return store(kept, {.op = Op::set});
    ask({.key = kept.key});
    world_.server.after(dice_.up_to(50ms),
                        [=, this] { store(kept, {.op = dice_.pick({Op::set, Op::add})}); });
  });
}

void Bystander::fill_with_lease(const Kept& kept) {
  const std::uint64_t forgotten = world_.counted(Counter::leases_forgotten);
  const std::uint64_t token = ask({.dialect = Dialect::meta, .key = kept.key, .wait_ms = 0}).cas;
  world_.server.after(dice_.up_to(50ms), [=, this] {
    // Leases have a fixed share, and a flood of them leaves no room to spare there.
    if (world_.counted(Counter::leases_forgotten) != forgotten) return;
    store(kept, {.op = Op::set, .dialect = Dialect::meta, .cas = token});
  });
}

void Bystander::look_up_twice() {
  const std::string key = "banned:" + std::to_string(++keys_made_);
  ask({.key = key});
  ask_on(second_connection_, {.key = key});
}

// Two requests of a rate limiter both find that its counter is missing.
void Bystander::start_counter(Kept kept) {
  const Command read{.one_of_many = true, .key = kept.key};
  const Command start{.op = Op::set, .key = kept.key, .value = "0", .exptime = kTtlSeconds};
  ask(read);
  ask_on(second_connection_, read);
  ask(start);
  ask({.op = Op::increment, .key = kept.key, .delta = 1});
  ask_on(second_connection_, start);
  kept.value = "1";
  kept.expires_at = world_.server.now() + std::chrono::seconds{kTtlSeconds};
  keep(kept);
}

void Bystander::store(Kept kept, Command command) {
  command.key = command.value = kept.key;
  command.exptime = kTtlSeconds;
  kept.expires_at = world_.server.now() + std::chrono::seconds{kTtlSeconds};
  ask(command);
  keep(kept);
}

void Bystander::keep(const Kept& kept) {
  ++world_.bystander_writes;
  const std::string fault = fault_of(kept);
  if (fault.empty()) return kept_.push_back(kept);
  const bool approximate = enforces(kept.guard) && world_.counted(Counter::guard_approximated) > 0;
  // A flush names every key, and an approximate miss does not say that it came afterwards.
  if (approximate && world_.server.now() < world_.emptied_at() + 1min) return;
  if (!approximate || ++world_.bystander_writes_harmed > kMostApproximationErrors) {
    world_.fail(kept.key, fault + " as it was filled");
  }
}

std::string Bystander::fault_of(const Kept& kept) {
  if (kept.first_named_at <= world_.emptied_at()) return {};
  const fake::Answer answer = ask({.op = Op::peek, .dialect = Dialect::meta, .key = kept.key});
  if (answer.text != kept.value) return "a bystander lost its value";
  const auto ttl = std::chrono::ceil<std::chrono::seconds>(kept.expires_at - world_.server.now());
  return answer.ttl_s == ttl.count() ? "" : "a bystander lost its TTL";
}

void Bystander::check_all() {
  for (const Kept& kept : kept_) {
    if (const std::string fault = fault_of(kept); !fault.empty()) world_.fail(kept.key, fault);
  }
}

}  // namespace leasehold::simulation
