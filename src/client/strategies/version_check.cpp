// The strategy that stores a version with each value, and never replaces it by a lower one. An
// invalidation leaves a tombstone with its version.

#include <stdexcept>
#include <utility>

#include "base/parse.h"
#include "client/strategies/scheme.h"

namespace leasehold::client {
namespace {

// Stored as the version in decimal, a colon, and the value.
struct Versioned {
  std::uint64_t version = 0;
  bool tombstone = false;
  Cell cell;
};

Cell pack_version(const Versioned& record) {
  const bool missing = record.cell.flags == kMissingRowFlags;
  const std::uint32_t flags = missing ? kVersionedMissingFlags : kVersionedFlags;
  return {std::to_string(record.version) + ':' + record.cell.bytes,
          record.tombstone ? kTombstoneFlags : flags};
}

// What a plain `set` stored has version zero.
Versioned unpack_version(Cell cell) {
  if (cell.flags != kVersionedFlags && cell.flags != kVersionedMissingFlags &&
      cell.flags != kTombstoneFlags) {
    return {.cell = std::move(cell)};
  }
  const std::size_t colon = cell.bytes.find(':');
  return {
      parse_number<std::uint64_t>(cell.bytes.substr(0, colon)).value_or(0),
      cell.flags == kTombstoneFlags,
      {cell.bytes.substr(colon + 1), cell.flags == kVersionedMissingFlags ? kMissingRowFlags : 0}};
}

class VersionCheck final : public Scheme {
 public:
  std::vector<Lookup> look_up(Server& server, Keys keys,
                              const ReadOptions& /*options*/) const override {
    std::vector<Lookup> answers;
    for (Outcome& read : run_each(server, Verb::get, keys)) {
      Versioned record = unpack_version(std::move(read.cell));
      answers.push_back(read.done && !record.tombstone
                            ? found(std::move(record.cell))
                            : granted(keys[answers.size()], {}, record.version));
    }
    return answers;
  }

  std::vector<bool> fill(Server& server, std::span<const Fill> fills) const override {
    std::vector<Offer> offers;
    for (const auto& [lease, loaded, ttl] : fills) {
      if (loaded.value && !loaded.version) {
        throw std::invalid_argument{"version_check needs the loader to return a version"};
      }
      offers.push_back({lease.key, {loaded.version.value_or(0), false, to_cell(loaded)}, ttl});
    }
    return advance(server, offers);
  }

  void invalidate(Server& server, std::span<const Outdated> keys) const override {
    constexpr Seconds kTombstoneTtl{60};
    std::vector<Offer> offers;
    std::vector<Outdated> unversioned;  // Of a `set` that was not delivered.
    for (const Outdated& each : keys) {
      if (each.how.version) {
        offers.push_back({each.key, {*each.how.version, /*tombstone=*/true}, kTombstoneTtl});
      } else {
        unversioned.push_back(each);
      }
    }
    remove_each(server, unversioned);
    advance(server, offers);
  }

  std::optional<Entry> read(Server& server, std::string_view key, Verb verb) const override {
    const std::optional<Entry> entry = Scheme::read(server, key, verb);
    if (!entry || entry->flags == kTombstoneFlags) return std::nullopt;
    Cell cell = unpack_version({entry->value.value_or(""), entry->flags}).cell;
    return to_entry(std::move(cell), std::to_string(entry->cas));
  }

 private:
  struct Offer {
    std::string_view key;
    Versioned record;
    Seconds ttl;
  };

  // At the same version, a value replaces a tombstone and nothing else does.
  static bool supersedes(const Versioned& offered, const Versioned& held) {
    if (offered.version != held.version) return offered.version > held.version;
    return held.tombstone && !offered.tombstone;
  }

  // Stores each offer that is newer than what its key holds, and says which were.
  static std::vector<bool> advance(Server& server, const std::vector<Offer>& offers) {
    constexpr int kMostRaces = 32;
    std::vector<bool> stored(offers.size());
    std::vector<std::size_t> open(offers.size());
    for (std::size_t i = 0; i < open.size(); ++i) open[i] = i;

    for (int race = 0; !open.empty(); ++race) {
      if (race == kMostRaces) throw Declined{server.address().text + ": a key keeps changing"};
      std::vector<std::string_view> keys;
      keys.reserve(open.size());
      for (const std::size_t i : open) keys.push_back(offers[i].key);
      std::vector<Outcome> reads = run_each(server, Verb::get, keys);

      std::vector<std::size_t> tried;
      std::vector<Step> writes;
      for (std::size_t n = 0; n < open.size(); ++n) {
        const auto& [key, record, ttl] = offers[open[n]];
        Outcome& held = reads[n];
        if (held.done && !supersedes(record, unpack_version(std::move(held.cell)))) continue;
        tried.push_back(open[n]);
        writes.push_back({held.done ? Verb::swap : Verb::add, std::string{key},
                          pack_version(record), ttl, std::move(held.stamp)});
      }
      const std::vector<Outcome> written = server.run(writes);
      open.clear();
      for (std::size_t n = 0; n < tried.size(); ++n) {
        stored[tried[n]] = written[n].done;
        if (!written[n].done) open.push_back(tried[n]);
      }
    }
    return stored;
  }
};

}  // namespace

std::unique_ptr<Scheme> make_version_check() { return std::make_unique<VersionCheck>(); }

}  // namespace leasehold::client
