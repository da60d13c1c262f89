#include "coalescer.h"

#include <algorithm>

namespace leasehold::client {

Coalescer::Outcome Coalescer::share(std::string_view key, Instant deadline, const Work& work) {
  std::unique_lock lock{mutex_};
  const auto place = keys_.try_emplace(std::string{key}).first;
  KeyState& state = place->second;

  if (const std::shared_ptr<Group> group = state.open) {
    if (!group->finished.wait_until(lock, deadline, [&] { return group->done; })) return {};
    lock.unlock();
    return {.result = group->result};
  }

  const auto group = state.open = std::make_shared<Group>();
  const auto start = [&] {
    return std::min(deadline, state.last_start + spacing_ * static_cast<int>(state.under_way));
  };
  bool alone = true;
  while (now() < start()) {
    alone = false;
    state.one_finished.wait_until(lock, start());
  }
  state.open.reset();
  state.last_start = now();
  ++state.under_way;
  lock.unlock();

  Outcome outcome{.led = true};
  try {
    outcome.result = work(alone);
    if (!alone && outcome.result && outcome.result->origin != Origin::stale) {
      group->result = outcome.result;
    }
  } catch (...) {
    finish(place, *group);
    throw;
  }
  finish(place, *group);
  return outcome;
}

void Coalescer::finish(KeyStates::iterator state, Group& group) {
  const std::lock_guard lock{mutex_};
  group.done = true;
  group.finished.notify_all();
  state->second.one_finished.notify_one();
  if (--state->second.under_way == 0 && !state->second.open) keys_.erase(state);
}

}  // namespace leasehold::client
