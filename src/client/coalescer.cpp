#include "coalescer.h"

#include <algorithm>

namespace leasehold::client {

Coalescer::Share Coalescer::share(std::string_view key, Instant deadline, const Work& work) {
  std::unique_lock lock{mutex_};
  const auto place = routes_.try_emplace(std::string{key}).first;
  Route& route = place->second;

  if (const std::shared_ptr<Group> group = route.open) {
    if (!group->finished.wait_until(lock, deadline, [&] { return group->done; })) return {};
    lock.unlock();
    return {.result = group->result};
  }

  const auto group = route.open = std::make_shared<Group>();
  const auto start = [&] {
    return std::min(deadline, route.last_start + spacing_ * static_cast<int>(route.under_way));
  };
  bool alone = true;
  while (now() < start()) {
    alone = false;
    route.one_finished.wait_until(lock, start());
  }
  route.open.reset();
  route.last_start = now();
  ++route.under_way;
  lock.unlock();

  Share share{.led = true};
  try {
    share.result = work(alone);
    if (!alone && share.result && share.result->origin != Origin::stale) {
      group->result = share.result;
    }
  } catch (...) {
    finish(place, *group);
    throw;
  }
  finish(place, *group);
  return share;
}

void Coalescer::finish(Routes::iterator route, Group& group) {
  const std::lock_guard lock{mutex_};
  group.done = true;
  group.finished.notify_all();
  route->second.one_finished.notify_one();
  if (--route->second.under_way == 0 && !route->second.open) routes_.erase(route);
}

}  // namespace leasehold::client
