#include "server/serving/pipeline.h"

#include <algorithm>

namespace leasehold::server {

void Pipeline::serve(Session& session) {
  const std::size_t turn = turns_.size();
  turns_.push_back({&session, session.parser});
  if (!session.pending || resume(turn)) parse(session, turn);
}

bool Pipeline::resume(std::size_t number) {
  execute_batch();
  Turn& turn = turns_[number];
  Session& session = *turn.session;
  if (turn.halted) return false;
  if (number != concluded_) advance_to(number);
  const std::string_view rest = session.input().substr(turn.end.consumed);
  turn.end.had_long_value |= session.pending->upload != nullptr;
  turn.end.consumed += dispatcher_.resume(session, rest, may_park(session, rest), output_);
  turn.parser_at_start = session.parser;
  turn.consumed_at_start = turn.end.consumed;
  turn.executed = 0;
  return !session.pending;
}

void Pipeline::parse(Session& session, std::size_t turn) {
  net::TurnEnd& end = turns_[turn].end;
  std::string_view rest = session.input().substr(end.consumed);
  for (unsigned count = 0; count < kRequestsPerTurn && !turns_[turn].halted; ++count) {
    Slot& slot = batch_[batched_];
    const memcached::Step step = session.parser.parse(rest, slot.request);
    rest.remove_prefix(step.consumed);
    end.consumed += step.consumed;
    end.needed = step.needed;
    if (!step.has_request()) return;

    slot.turn = turn;
    slot.may_park = may_park(session, rest);
    if (slot.request.kind == memcached::Kind::command) {
      slot.key = keyed_++;
      keys_[slot.key] = cache_.key(slot.request.command.key);
    } else if (slot.request.kind == memcached::Kind::upload) [[unlikely]] {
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
    dispatcher_.execute(*turn.session, slot.request, keys_[slot.key], slot.may_park, output_);
    ++turn.executed;
    turn.end.close = slot.request.closes;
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
  if (session.pending) {
    await_pending(turn);
  } else if (end.needed == 0 && !end.close) {
    counters_.yields.add();
  }
  end.close = end.close || winding_down_ || (session.ended() && end.needed != 0);
}

void Pipeline::await_pending(Turn& turn) {
  net::TurnEnd& end = turn.end;
  end.borrows = turn.session->pending->upload != nullptr;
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
  memcached::Request request;
  for (unsigned count = 0; count < turn.executed; ++count) {
    turn.end.consumed +=
        session.parser.parse(session.input().substr(turn.end.consumed), request).consumed;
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
