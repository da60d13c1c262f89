#include <utility>

#include "protocol/memcached/execute.h"
#include "protocol/memcached/expiry.h"

namespace leasehold::memcached {
namespace {

// Spells each answer to a read.
class ReadResult {
 public:
  explicit ReadResult(const Execution& execution)
      : command_(execution.command), now_(execution.now()) {}

  Result operator()(cache::Hit&& hit) const { return of(std::move(hit.entry)); }
  Result operator()(cache::Miss /*miss*/) const { return {}; }
  Result operator()(const cache::Granted& granted) const { return leased({}, granted.lease); }
  Result operator()(cache::Wait /*wait*/) const { return leased({}, std::nullopt); }
  Result operator()(cache::Refresh&& refresh) const {
    return leased(of(std::move(refresh.entry)), refresh.lease);
  }
  Result operator()(cache::Refreshing&& refreshing) const {
    return leased(of(std::move(refreshing.entry)), std::nullopt);
  }
  Result operator()(cache::Stale&& stale) const {
    Result result = leased(of(std::move(stale.entry)), stale.lease);
    result.stale = true;
    return result;
  }
  Result operator()(cache::Placeholder&& placeholder) const {
    Result result = leased(of(std::move(placeholder.entry)), placeholder.lease);
    if (placeholder.created) {
      const std::optional<Instant> reported = expiry_set_before('t', command_, true, now_);
      result.ttl_s = ttl_seconds(reported.value_or(kNever), now_.at);
    }
    return result;
  }
  Result operator()(cache::NoMemory /*none*/) const { return {.status = Status::out_of_memory}; }
  Result operator()(cache::Parked parked) const {
    return {.status = Status::parked, .resume_at = parked.retry_at};
  }
  Result operator()(cache::Deferred deferred) const {
    return {.status = Status::deferred, .resume_at = deferred.retry_at};
  }

 private:
  [[nodiscard]] Result of(cache::Entry&& entry) const {
    const bool reports_earlier =
        entry.earlier_expiry != entry.expires_at && !expiry_set_before('t', command_, false, now_);
    return {
        .status = Status::ok,
        .fetched = entry.fetched,
        .value = std::move(entry.value),
        .flags = entry.flags,
        .cas = entry.cas,
        .ttl_s = ttl_seconds(reports_earlier ? entry.earlier_expiry : entry.expires_at, now_.at),
        .idle_s = entry.idle_seconds};
  }

  [[nodiscard]] static Result leased(Result result, const std::optional<cache::Lease>& lease) {
    result.granted = lease.has_value();
    result.busy = !lease;
    if (lease) {
      result.cas = lease->token;
      result.floor = lease->floor;
    }
    return result;
  }

  const Command& command_;
  const Moment& now_;
};

cache::ReadOptions options_of(const Execution& execution) {
  const Command& command = execution.command;
  cache::ReadOptions options{.may_park = execution.may_park && !command.one_of_many,
                             .with_value = !command.omits_value,
                             .with_usage = command.dialect == Dialect::meta,
                             .counts_as_use = !command.keep_recency};
  // Assigned only if it is there: copying an empty optional just written stalls the processor.
  if (command.exptime) options.new_expiry = expiry_of(*command.exptime, execution.now());
  return options;
}

// R asks for a refresh once the TTL is below that, in steps of `precision`. After T, that is the
// new TTL.
Instant refresh_by_of(const Command& command, Duration precision, const Moment& now) {
  if (command.refresh_below_s.value_or(0) <= 0) return cache::kNoRefresh;
  const Instant latest = now.at + std::chrono::seconds{*command.refresh_below_s} - precision;
  const std::optional<Instant> touched = expiry_set_before('R', command, false, now);
  if (!touched) return latest;
  return *touched <= latest ? cache::kAlwaysRefresh : cache::kNoRefresh;
}

// To a read, a positive N is also how long its lease lasts.
std::optional<Duration> lifetime_of(const Command& command, const Moment& now) {
  if (command.vivify.value_or(0) <= 0) return std::nullopt;
  return expiry_of(*command.vivify, now) - now.at;
}

// `mg` with the flag w, and mcrouter's lease-get.
cache::LeaseGet lease_get_of(const Execution& execution) {
  const Command& command = execution.command;
  cache::LeaseGet request{.options = options_of(execution),
                          .longest_wait = Duration{command.wait_ms.value_or(0)},
                          .oldest_stale = Duration{command.stale_age_ms.value_or(0)},
                          .lifetime = lifetime_of(command, execution.now()),
                          .refresh_by = refresh_by_of(command, Duration{1}, execution.now())};
  if (command.dialect == Dialect::mcrouter)
    request.oldest_stale = cache::LeaseGet::AsPolicyAllows{};
  return request;
}

// Any other `mg`. memcached counts whole seconds, so a value just stored with T30 is not yet below
// R30.
cache::PublicLeaseGet public_lease_get_of(const Execution& execution) {
  const Command& command = execution.command;
  const Moment& now = execution.now();
  cache::PublicLeaseGet request{
      .options = options_of(execution),
      .longest_lifetime = lifetime_of(command, now).value_or(Duration::max()),
      .refresh_by = refresh_by_of(command, std::chrono::seconds{1}, now)};
  if (command.vivify) {
    request.placeholder = {.expires_at = expiry_of_created(command, now),
                           .chosen_cas = command.new_cas};
  }
  return request;
}

template <class Request>
Result read(const Execution& execution, const Request& request) {
  return std::visit(ReadResult{execution}, execution.ask(request));
}

}  // namespace

Result execute_get(const Execution& execution) {
  const Command& command = execution.command;
  if (command.dialect == Dialect::classic)
    return read(execution, cache::Get{options_of(execution)});
  if (command.wait_ms || command.dialect == Dialect::mcrouter) {
    return read(execution, lease_get_of(execution));
  }
  return read(execution, public_lease_get_of(execution));
}

Result execute_peek(const Execution& execution) {
  return read(execution, cache::Peek{.with_value = !execution.command.omits_value});
}

}  // namespace leasehold::memcached
