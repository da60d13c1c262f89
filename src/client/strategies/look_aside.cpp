// The strategies in which every miss loads and sets.

#include <algorithm>
#include <utility>

#include "client/connections/keys.h"
#include "client/connections/random.h"
#include "client/strategies/scheme.h"

namespace leasehold::client {
namespace {

// A lease's token is the key that its fill is set under.
class Plain : public Scheme {
 public:
  std::vector<Lookup> look_up(Server& server, Keys keys,
                              const ReadOptions& /*options*/) const override {
    return read_at(server, keys, keys);
  }

  std::vector<bool> fill(Server& server, std::span<const Fill> fills) const override {
    std::vector<Step> steps;
    for (const auto& [lease, loaded, ttl] : fills) {
      check_key(lease.token, server.address().key_rules());
      steps.push_back({Verb::set, lease.token, to_cell(loaded), ttl});
    }
    return which_done(server.run(steps));
  }

 protected:
  static std::vector<Lookup> read_at(Server& server, Keys keys, Keys places) {
    std::vector<Lookup> answers;
    for (Outcome& read : run_each(server, Verb::get, places)) {
      const std::size_t i = answers.size();
      answers.push_back(read.done ? found(std::move(read.cell))
                                  : granted(keys[i], std::string{places[i]}));
    }
    return answers;
  }
};

// `key#gen` holds a random generation, and `key#<generation>` the value. An invalidation deletes
// the first, so a late fill lands where no one looks. Unlike a counter, a random generation does
// not come back after an eviction.
class VersionedKeys final : public Plain {
 public:
  std::size_t suffix_bytes() const override { return 1 + kRandomTextBytes; }

  std::vector<Lookup> look_up(Server& server, Keys keys,
                              const ReadOptions& options) const override {
    const bool lasting = options.ttl == Seconds{0} || options.missing_ttl == Seconds{0};
    const auto places =
        locate(server, keys, lasting ? Seconds{0} : std::max(options.ttl, options.missing_ttl));
    return read_at(server, keys, std::vector<std::string_view>{places.begin(), places.end()});
  }

  void invalidate(Server& server, std::span<const Outdated> keys) const override {
    remove_each(server, keys, kSuffix);
  }

  std::optional<Entry> read(Server& server, std::string_view key, Verb verb) const override {
    const Outcome generation = run_each(server, verb, {&key, 1}, kSuffix).front();
    if (!generation.done) return std::nullopt;
    return Scheme::read(server, place_of(key, generation.cell), verb);
  }

  void write(Server& server, std::string_view key, const Cell& cell, Seconds ttl) const override {
    const Cell generation{random_text()};
    Scheme::write(server, place_of(key, generation), cell, ttl);
    Scheme::write(server, std::string{key}.append(kSuffix), generation, ttl);
  }

 private:
  static constexpr std::string_view kSuffix = "#gen";

  static std::string place_of(std::string_view key, const Cell& generation) {
    return std::string{key} + '#' + generation.bytes.substr(0, kRandomTextBytes);
  }

  // Starts a generation for each key that has none.
  static std::vector<std::string> locate(Server& server, Keys keys, Seconds ttl) {
    const std::vector<Outcome> generations = run_each(server, Verb::get, keys, kSuffix);
    std::vector<Step> steps;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (generations[i].done) continue;
      const std::string name = std::string{keys[i]}.append(kSuffix);
      steps.push_back({Verb::add, name, {random_text()}, ttl});
      steps.push_back({Verb::get, name});
    }
    const std::vector<Outcome> started = server.run(steps);

    std::vector<std::string> places;
    for (std::size_t i = 0, next = 0; i < keys.size(); ++i) {
      if (generations[i].done) {
        places.push_back(place_of(keys[i], generations[i].cell));
        continue;
      }
      // If it is gone again already, the one that was offered is as good: no one else reads it.
      const Outcome& winner = started[next + 1];
      places.push_back(place_of(keys[i], winner.done ? winner.cell : steps[next].cell));
      next += 2;
    }
    return places;
  }
};

}  // namespace

std::unique_ptr<Scheme> make_plain() { return std::make_unique<Plain>(); }
std::unique_ptr<Scheme> make_versioned_keys() { return std::make_unique<VersionedKeys>(); }

}  // namespace leasehold::client
