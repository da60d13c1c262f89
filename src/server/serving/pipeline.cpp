#include "server/serving/pipeline.h"

#include <algorithm>

namespace leasehold::server {

void Pipeline::serve(Session& session) {
  const std::size_t turn = turns_.size();
  turns_.push_back({&session, session.parser});
  if (session.pending && !resume(turn)) return;
  session.redis ? parse<true>(session, turn) : parse<false>(session, turn);
}

bool Pipeline::resume(std::size_t number) {
  execute_batch();
  Turn& turn = turns_[number];
  Session& session = *turn.session;
  if (turn.halted) return false;
  if (number != concluded_) advance_to(number);
  std::string_view rest = session.input().substr(turn.end.consumed);
  turn.end.had_long_value |= session.has_upload();
  turn.end.close = !dispatcher_.resume(session, rest, may_park(session, rest), output_);
  turn.end.had_long_value |= session.has_upload();
  turn.end.consumed = session.input().size() - rest.size();
  turn.parser_at_start = session.parser;
  turn.consumed_at_start = turn.end.consumed;
  turn.executed = 0;
  return !session.pending && !turn.end.close;
}

bool Pipeline::prepare_memcached(Slot& slot) {
  if (slot.request.kind == memcached::Kind::command) {
    slot.key = keyed_++;
    keys_[slot.key] = cache_.key(slot.request.command.key);
  }
  return slot.request.kind == memcached::Kind::upload;
}

// A SELECT earlier in the batch makes this the wrong database, which the client notices.
bool Pipeline::prepare_redis(const Session& session, Slot& slot) {
  if (const std::string_view* const key = redis::Client::likely_key(slot.redis_request)) {
    slot.key = keyed_++;
    keys_[slot.key] = cache_.key(*key, session.redis->profile().database.get());
  }
  return slot.redis_request.kind == redis::Request::Kind::long_request;
}

template <bool kRedis>
void Pipeline::parse(Session& session, std::size_t turn) {
  net::TurnEnd& end = turns_[turn].end;
  std::string_view rest = session.input().substr(end.consumed);
  for (unsigned count = 0; count < kRequestsPerTurn && !turns_[turn].halted; ++count) {
    Slot& slot = batch_[batched_];
    const protocol::Step step =
        kRedis ? redis::parse(rest, slot.redis_request) : session.parser.parse(rest, slot.request);
    rest.remove_prefix(step.consumed);
    end.consumed += step.consumed;
    end.needed = step.needed;
    if (!step.has_request()) return;

    slot.turn = turn;
    slot.may_park = may_park(session, rest);
    if (kRedis ? prepare_redis(session, slot) : prepare_memcached(slot)) [[unlikely]] {
      ++batched_;
      if (!resume(turn)) return;
      rest = session.input().substr(end.consumed);
      continue;
    }
    if (++batched_ == kBatchSize) execute_batch();
  }
}

void Pipeline::execute_batch() {
  const auto batch = std::span(batch_).first(std::exchange(batched_, 0));
  cache::Lookahead lookahead = cache_.prefetch(std::span(keys_).first(std::exchange(keyed_, 0)));
  for (const Slot& slot : batch) {
    lookahead.advance();
    Turn& turn = turns_[slot.turn];
    if (slot.turn != concluded_) advance_to(slot.turn);
    // Judged before a request and not after it, so a turn's last request never causes a rewind.
    turn.halted = turn.halted || turn.end.close || turn.session->pending || turn_wrote_enough();
    if (turn.halted) continue;
    ++turn.executed;
    if (turn.session->redis) {
      const Key* const key =
          redis::Client::likely_key(slot.redis_request) != nullptr ? &keys_[slot.key] : nullptr;
      turn.end.close =
          !dispatcher_.execute(*turn.session, slot.redis_request, key, slot.may_park, output_);
    } else {
      dispatcher_.execute(*turn.session, slot.request, keys_[slot.key], slot.may_park, output_);
      turn.end.close = slot.request.closes;
    }
  }
  dispatcher_.announce();
}

bool Pipeline::turn_wrote_enough() const {
  return output_.size() - bytes_before_turn_ >= kBytesPerTurn ||
         copied_bytes() - copied_before_turn_ >=
             (loop_.short_of_memory() ? kCopiedBytesWhenShortOfMemory : kCopiedBytesPerTurn);
}

void Pipeline::advance_to(std::size_t turn) {
  while (concluded_ < turn) conclude(turns_[concluded_++]);
  if (copied_bytes() >= kFlushBytes) {
    deliver();
    loop_.flush();
    forget_replies();
  }
}

void Pipeline::conclude(Turn& turn) {
  turn.reply_bytes = output_.size() - std::exchange(bytes_before_turn_, output_.size());
  copied_before_turn_ = copied_bytes();

  net::TurnEnd& end = turn.end;
  const Session& session = *turn.session;
  if (turn.halted) rewind(turn);
  end.borrows = session.borrows();
  if (session.pending) {
    await_pending(turn);
  } else if (end.needed == 0 && !end.close) {
    counters_.yields.add();
  }
  end.close = end.close || winding_down_ || (session.ended() && end.needed != 0);
}

void Pipeline::await_pending(Turn& turn) {
  net::TurnEnd& end = turn.end;
  switch (turn.session->pending->stage) {
    case PendingRequest::Stage::parked:
      end.held = true;
      end.needed = 1;  // Any byte behind a parked read ends its wait.
      return;
    case PendingRequest::Stage::deferred:
      end.held = true;
      end.needed = 0;
      if (turn.reply_bytes == 0) {
        end.awaited = net::Awaited::nothing;
      } else {
        dispatcher_.withdraw(*turn.session);  // Until it has taken those replies.
      }
      return;
    case PendingRequest::Stage::receiving:
      end.needed = 1;
      end.awaited = net::Awaited::readable;
      return;
    case PendingRequest::Stage::reading:
      end.needed = turn.session->pending->needed;
      return;
    case PendingRequest::Stage::listing:
      end.needed = 0;
  }
}

// Parsing the executed requests again here spares every other turn from keeping their positions.
void Pipeline::rewind(Turn& turn) {
  Session& session = *turn.session;
  session.parser = turn.parser_at_start;
  turn.end.consumed = turn.consumed_at_start;
  turn.end.needed = 0;
  Slot slot;
  for (unsigned count = 0; count < turn.executed; ++count) {
    const std::string_view rest = session.input().substr(turn.end.consumed);
    turn.end.consumed += (session.redis ? redis::parse(rest, slot.redis_request)
                                        : session.parser.parse(rest, slot.request))
                             .consumed;
  }
}

void Pipeline::deliver() {
  std::size_t next = delivered_;
  output_.visit([&](std::string_view bytes, const std::shared_ptr<const void>& owner) {
    while (!bytes.empty()) {
      while (turns_[next].reply_bytes == 0) ++next;
      Turn& turn = turns_[next];
      const std::string_view piece = bytes.substr(0, turn.reply_bytes);
      loop_.write(*turn.session, {piece, owner});
      turn.reply_bytes -= piece.size();
      bytes.remove_prefix(piece.size());
    }
  });
  for (; delivered_ < concluded_; ++delivered_) {
    loop_.end_turn(*turns_[delivered_].session, turns_[delivered_].end);
  }
}

void Pipeline::finish_round() {
  execute_batch();
  while (concluded_ < turns_.size()) conclude(turns_[concluded_++]);
  dispatcher_.announce();
  deliver();
  turns_.clear();
  delivered_ = concluded_ = 0;
}

void Pipeline::forget_replies() {
  output_.clear();
  bytes_before_turn_ = copied_before_turn_ = 0;
  if (output_.capacity() > 4 * kFlushBytes) output_ = {};
}

}  // namespace leasehold::server
