#include "follow/queue.h"

#include <algorithm>
#include <utility>

namespace leasehold::follow {

void Queue::add(Batch batch) {
  if (batch.outdated.empty()) return;
  if (!waiting_) {
    waiting_ = std::move(batch);
    return;
  }
  waiting_->outdated.merge(std::move(batch.outdated));
  waiting_->first = std::min(waiting_->first, batch.first);
  waiting_->since = std::min(waiting_->since, batch.since);
  waiting_->version = std::max(waiting_->version, batch.version);
}

void Queue::limit(std::size_t max_keys) {
  if (waiting_) waiting_->outdated.limit(max_keys);
}

const Batch* Queue::begin_sending() {
  sending_ = std::exchange(waiting_, std::nullopt);
  return sending_ ? &*sending_ : nullptr;
}

void Queue::failed() {
  std::swap(sending_, waiting_);
  if (sending_) add(*std::exchange(sending_, std::nullopt));
}

bool Queue::is_written_off() const { return oldest() && oldest()->first <= written_off_to_; }

const Batch* Queue::oldest() const {
  if (sending_) return &*sending_;
  return waiting_ ? &*waiting_ : nullptr;
}

std::size_t Queue::waiting_keys() const { return waiting_ ? waiting_->outdated.weight() : 0; }

std::set<std::size_t> Queue::rules() const {
  std::set<std::size_t> rules;
  if (sending_) rules.merge(sending_->outdated.rules());
  if (waiting_) rules.merge(waiting_->outdated.rules());
  return rules;
}

}  // namespace leasehold::follow
