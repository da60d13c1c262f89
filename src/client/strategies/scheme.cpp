#include "client/strategies/scheme.h"

#include <cmath>
#include <utility>

#include "base/parse.h"
#include "client/connections/random.h"

namespace leasehold::client {

void Scheme::invalidate(Server& server, std::span<const Outdated> keys) const {
  remove_each(server, keys);
}

std::optional<Entry> Scheme::read(Server& server, std::string_view key, Verb verb) const {
  Outcome outcome = std::move(run_each(server, verb, {&key, 1}).front());
  if (!outcome.done || outcome.cell.flags == kTokenFlags) return std::nullopt;
  return to_entry(std::move(outcome.cell), server.address().redis ? "" : outcome.stamp);
}

void Scheme::write(Server& server, std::string_view key, const Cell& cell, Seconds ttl) const {
  const Step step{Verb::set, std::string{key}, cell, ttl};
  if (!server.run({&step, 1}).front().done) {
    throw Unavailable{server.address().text + ": the value was not stored"};
  }
}

Cell to_cell(const Loaded& loaded) {
  return loaded.value ? Cell{*loaded.value} : Cell{.flags = kMissingRowFlags};
}

std::optional<std::string> to_value(Cell cell) {
  if (cell.flags == kMissingRowFlags) return std::nullopt;
  return std::move(cell.bytes);
}

Entry to_entry(Cell cell, std::string_view cas) {
  const std::uint32_t flags = cell.flags;
  return {to_value(std::move(cell)), flags, parse_number<std::uint64_t>(cas).value_or(0)};
}

Lookup found(Cell cell) { return {Answer::hit, to_value(std::move(cell))}; }

Lookup granted(std::string_view key, std::string token, std::uint64_t floor) {
  return {.answer = Answer::lease, .lease = Lease{std::string{key}, std::move(token), floor}};
}

std::vector<Outcome> run_each(Server& server, Verb verb, Keys keys, std::string_view suffix) {
  std::vector<Step> steps;
  steps.reserve(keys.size());
  for (const std::string_view key : keys) steps.push_back({verb, std::string{key}.append(suffix)});
  return server.run(steps);
}

void remove_each(Server& server, std::span<const Outdated> keys, std::string_view suffix) {
  std::vector<std::string_view> names;
  names.reserve(keys.size());
  for (const Outdated& each : keys) names.push_back(each.key);
  run_each(server, Verb::remove, names, suffix);
}

std::vector<bool> which_done(std::span<const Outcome> outcomes) {
  std::vector<bool> done;
  for (const Outcome& outcome : outcomes) done.push_back(outcome.done);
  return done;
}

Seconds lifetime_of_lease(const ReadOptions& options) {
  return options.lease_lifetime > Seconds{0} ? options.lease_lifetime : Seconds{5};
}

Seconds jittered_ttl(const Loaded& loaded, const ReadOptions& options) {
  const Seconds ttl = loaded.value ? options.ttl : options.missing_ttl;
  // Below one, so that a TTL never becomes zero, which means for ever.
  const double chance = std::ldexp(static_cast<double>(random_bits() >> 32), -32);
  const double cut = static_cast<double>(ttl.count()) * options.jitter * chance;
  return ttl - Seconds{static_cast<Seconds::rep>(cut)};
}

}  // namespace leasehold::client
