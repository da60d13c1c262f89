#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "protocol/redis/command.h"
#include "protocol/redis/execution.h"

namespace leasehold::redis {

// One command at work. Its `run` writes a reply, throws CommandError, or does nothing but set the
// execution's progress, and is then run again later.
class Call {
 public:
  // `prefetched` is the key of word 1 in some database, or null.
  Call(Execution& within, const Command& named, const Arguments& given,
       const Key* prefetched = nullptr)
      : execution(within), command(named), arguments(given), prefetched_(prefetched) {}

  [[nodiscard]] Words words() const { return arguments.words; }
  [[nodiscard]] std::string_view word(std::size_t position) const {
    return arguments.words[position];
  }
  // Throws unless the word is one.
  [[nodiscard]] std::int64_t integer(std::size_t position) const;
  [[nodiscard]] Key key(std::size_t position = 1) const {
    if (position == 1 && prefetched_ != nullptr && prefetched_->database == database())
      return *prefetched_;
    return host().cache.key(word(position), database());
  }

  [[nodiscard]] ClientState& client() const { return execution.client; }
  [[nodiscard]] Host& host() const { return client().host; }
  [[nodiscard]] Database database() const { return client().profile.database.get(); }
  [[nodiscard]] cache::Context& context() const { return execution.turn.context; }
  [[nodiscard]] const Moment& now() const { return context().now; }
  [[nodiscard]] bool may_park() const { return execution.turn.may_park; }
  [[nodiscard]] Reply reply() const { return execution.reply(); }

  // Makes all its requests from here on atomic, unless it is in an EXEC and they already are. False
  // if it must wait.
  [[nodiscard]] bool lock() const;
  // The same, if it has more than one key.
  [[nodiscard]] bool lock_if_many() const {
    return words().size() <= 1U + command.keys.step || lock();
  }

  // Throws if the answer would be NoMemory.
  template <class Request>
  typename Request::Answer ask(const Key& key, const Request& request) const {
    auto answer = ask_whatever_comes(key, request);
    if (cache::holds<cache::NoMemory>(answer)) [[unlikely]] {
      throw CommandError{kOutOfMemory};
    }
    return answer;
  }
  // True if that is no answer yet, and the command must return without a reply.
  template <class... Kinds>
  [[nodiscard]] bool must_wait(const std::variant<Kinds...>& answer) const {
    using enum Progress::State;
    return waits_if<cache::Parked>(answer, parked) || waits_if<cache::Deferred>(answer, deferred);
  }

  // Appends what it may do to its keys.
  void declare(std::vector<cache::Declaration>& declarations) const;
  // Does to its keys what a write does whose value could not be stored. No lock may be held.
  void fail_writes(cache::FailedWrite::Cause cause) const;

  Execution& execution;
  const Command& command;
  const Arguments arguments;

 private:
  template <class Request>
  typename Request::Answer ask_whatever_comes(const Key& key, const Request& request) const {
    if (cache::Transaction* const transaction = execution.transaction()) {
      return transaction->execute(key, request);
    }
    return host().cache.execute(client().caller, key, request, context());
  }

  template <class Wait, class... Kinds>
  [[nodiscard]] bool waits_if(const std::variant<Kinds...>& answer, Progress::State state) const {
    if constexpr ((std::is_same_v<Wait, Kinds> || ...)) {
      if (const auto* const wait = std::get_if<Wait>(&answer)) {
        execution.progress = {.state = state, .resume_at = wait->retry_at};
        return true;
      }
    }
    return false;
  }

  const Key* prefetched_;
};

// For a command that asks for nothing that Leasehold does not do anyway.
inline void acknowledge(Call& call) { call.reply().ok(); }

// Whether it is LEASE.INVALIDATE with PREFIX.
[[nodiscard]] bool invalidates_prefix(const Call& call);

// Runs the command, answers its error if it throws one, and counts it unless it must wait.
void run_and_count(Call& call);

}  // namespace leasehold::redis
