#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include "base/overloaded.h"
#include "base/parse.h"
#include "protocol/memcached/execute.h"
#include "protocol/memcached/expiry.h"

namespace leasehold::memcached {
namespace {

// Spells each answer to a change.
struct ChangeResult {
  Result operator()(const cache::Stored& stored) const {
    return {.status = Status::ok,
            .cas = stored.cas,
            .ttl_s = ttl_seconds(stored.expires_at, now.at),
            .number = stored.value_bytes};
  }
  Result operator()(const cache::Touched& touched) const {
    return {.status = Status::ok,
            .flags = touched.flags,
            .cas = touched.cas,
            .ttl_s = ttl_seconds(touched.expires_at, now.at)};
  }
  Result operator()(cache::Done /*done*/) const { return {.status = Status::ok}; }
  Result operator()(cache::NotFound /*why*/) const { return {.status = Status::absent}; }
  Result operator()(cache::NotStored /*why*/) const { return {.status = Status::not_stored}; }
  Result operator()(cache::Conflict /*why*/) const { return {.status = Status::mismatch}; }
  Result operator()(cache::NotNumeric /*why*/) const { return {.status = Status::not_numeric}; }
  Result operator()(cache::TooLarge /*why*/) const { return {.status = Status::too_large}; }
  Result operator()(cache::NoMemory /*why*/) const { return {.status = Status::out_of_memory}; }
  Result operator()(cache::Deferred deferred) const {
    return {.status = Status::deferred, .resume_at = deferred.retry_at};
  }

  const Moment& now;
};

template <class Request>
Result change(const Execution& execution, const Request& request) {
  return std::visit(ChangeResult{execution.now()}, execution.ask(request));
}

cache::Visibility visibility_of(const Command& command) {
  using enum cache::Visibility;
  return command.dialect == Dialect::meta ? provisional_too : current;
}

Value value_of(const Command& command) {
  return command.staged != nullptr ? *command.staged : Value{.tail = command.value};
}

cache::Metadata metadata_of(const Command& command, const Moment& now) {
  return {command.flags.value_or(0), expiry_of(command.exptime.value_or(0), now), command.new_cas};
}

cache::FillLimits limits_of(const Command& command) {
  cache::FillLimits limits{.floor = command.version};
  if (command.embargo_ms) limits.embargo = Duration{*command.embargo_ms};
  return limits;
}

// To append and arithmetic, as in memcached, a CAS of 0 means none.
std::optional<std::uint64_t> nonzero_cas_of(const Command& command) {
  return command.cas == 0U ? std::nullopt : command.cas;
}

Result execute_store(const Execution& execution) {
  const Command& command = execution.command;
  const cache::Metadata metadata = metadata_of(command, execution.now());
  if (!command.cas || command.op == Op::add) {
    using enum cache::Put::Condition;
    const auto condition =
        command.op == Op::set ? always : (command.op == Op::add ? if_absent : if_present);
    return change(execution,
                  cache::Put{value_of(command), metadata, condition, visibility_of(command)});
  }
  if (command.dialect == Dialect::classic) {
    return change(execution, cache::CompareAndSet{value_of(command), metadata, *command.cas});
  }
  return change(execution, cache::Fill{.value = value_of(command),
                                       .metadata = metadata,
                                       .token = *command.cas,
                                       .version = command.version,
                                       .token_may_be_cas = command.dialect == Dialect::meta,
                                       .keep_if_late = command.mark_stale});
}

cache::Intent intent_of_failed(const Command& command) {
  // As in memcached, an `ms` that is refused for its own fault removes the value in any mode.
  if (command.dialect == Dialect::meta && command.failure != Failure::no_memory) {
    return cache::Intent::overwrite;
  }
  if (command.op == Op::set && !command.cas) return cache::Intent::overwrite;
  const bool conditional = command.op == Op::set || command.op == Op::add;
  return conditional ? cache::Intent::conditional : cache::Intent::change;
}

Result execute_failed(const Execution& execution) {
  using Cause = cache::FailedWrite::Cause;
  const Command& command = execution.command;
  const bool no_memory = command.failure == Failure::no_memory;
  const Cause fault = command.failure == Failure::too_large ? Cause::too_large : Cause::malformed;
  std::ignore = execution.ask(cache::FailedWrite{
      .cause = no_memory ? Cause::no_memory : fault,
      .intent = intent_of_failed(command),
      .token = command.dialect != Dialect::classic ? command.cas : std::nullopt});
  return {.status = no_memory ? Status::out_of_memory : Status::too_large};
}

cache::Extend extend_of(const Execution& execution) {
  const Command& command = execution.command;
  cache::Extend request{
      .added = value_of(command),
      .side = command.op == Op::append ? cache::Extend::Side::back : cache::Extend::Side::front,
      .max_value_bytes = execution.cache.max_item_bytes() - kItemOverheadBytes - command.key.size(),
      .expected_cas = nonzero_cas_of(command),
      .chosen_cas = command.new_cas,
      .visibility = visibility_of(command)};
  if (command.vivify) {
    request.if_absent = {command.flags.value_or(0), expiry_of(*command.vivify, execution.now()),
                         command.new_cas};
  }
  return request;
}

// memcached's counters are unsigned. They wrap around upwards, and stop at zero downwards.
class UnsignedCounter {
 public:
  explicit UnsignedCounter(const Command& command) : command_(command) {}

  std::string_view set(std::uint64_t number) {
    number_ = number;
    return {digits_.data(), std::to_chars(digits_.begin(), digits_.end(), number).ptr};
  }
  std::optional<std::string_view> adjust(const Value& value) {
    const std::optional<std::uint64_t> old = parse(value);
    if (!old) return std::nullopt;
    return set(command_.op == Op::increment ? *old + command_.delta
                                            : *old - std::min(*old, command_.delta));
  }
  [[nodiscard]] std::uint64_t number() const { return number_; }

 private:
  // It may be padded with white space, and have a plus sign.
  static std::optional<std::uint64_t> parse(const Value& value) {
    constexpr std::string_view kPadding{" \t\n\v\f\r\0", 7};
    std::string_view text = value.shared ? value.shared->pieces.front() : value.tail;
    text.remove_prefix(std::min(text.find_first_not_of(kPadding.substr(0, 6)), text.size()));
    if (text.starts_with('+')) text.remove_prefix(1);
    return parse_number<std::uint64_t>(text.substr(0, text.find_first_of(kPadding)));
  }

  const Command& command_;
  std::uint64_t number_ = 0;
  std::array<char, 20> digits_{};
};

Result execute_arithmetic(const Execution& execution) {
  using Direction = cache::Adjust::Direction;
  const Command& command = execution.command;
  const Moment& now = execution.now();
  UnsignedCounter counter{command};
  cache::Adjust request{.arithmetic = [&counter](const Value& old) { return counter.adjust(old); },
                        .direction = command.op == Op::increment ? Direction::up : Direction::down,
                        .new_expiry = expiry_of(command.exptime, now),
                        .expected_cas = nonzero_cas_of(command),
                        .chosen_cas = command.new_cas,
                        .visibility = visibility_of(command)};
  if (command.vivify) {
    request.if_absent = {
        counter.set(command.initial),
        {.expires_at = expiry_of_created(command, now), .chosen_cas = command.new_cas}};
  }
  const auto on_adjusted = [&](const cache::Adjusted& adjusted) {
    Result result = ChangeResult{now}(adjusted.stored);
    result.number = counter.number();
    const auto expiry_before = [&](char flag) {
      return expiry_set_before(flag, command, !adjusted.earlier_expiry, now)
          .value_or(adjusted.earlier_expiry.value_or(kNever));
    };
    if (const Instant reported = expiry_before('t'); reported != expiry_before('\0')) {
      result.ttl_s = ttl_seconds(reported, now.at);
    }
    return result;
  };
  return std::visit(Overloaded{ChangeResult{now}, on_adjusted}, execution.ask(request));
}

cache::Remove remove_of(const Command& command, const Moment& now) {
  using cache::Remove;
  Remove request{.limits = limits_of(command),
                 .expected_cas = command.cas,
                 .visibility = visibility_of(command)};
  if (command.mark_stale && command.keep_item) {
    request.leaves = Remove::MarkedAndEmptied{metadata_of(command, now)};
  } else if (command.mark_stale) {
    request.leaves = Remove::Marked{expiry_of(command.exptime, now), command.new_cas};
  } else if (command.keep_item) {
    request.leaves = Remove::Emptied{metadata_of(command, now)};
  }
  return request;
}

}  // namespace

Result execute_change(const Execution& execution) {
  const Command& command = execution.command;
  if (command.failed) return execute_failed(execution);
  switch (command.op) {
    case Op::set:
    case Op::add:
    case Op::replace:
      return execute_store(execution);
    case Op::append:
    case Op::prepend:
      return change(execution, extend_of(execution));
    case Op::increment:
    case Op::decrement:
      return execute_arithmetic(execution);
    case Op::touch:
      return change(execution,
                    cache::Touch{expiry_of(command.exptime.value_or(0), execution.now())});
    case Op::remove:
      return change(execution, remove_of(command, execution.now()));
    case Op::remove_prefix:
      return change(execution, cache::RemovePrefix{limits_of(command)});
    case Op::release:
      return change(execution, cache::Release{command.cas.value_or(0)});
    case Op::get:
    case Op::peek:
      break;
  }
  throw std::logic_error("a read is no change");
}

}  // namespace leasehold::memcached
