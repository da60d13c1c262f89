#include "follow/postgres/receipts.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace leasehold::follow::postgres {
namespace {

// Writes to a table that is not streamed cost its prefix at most this often.
constexpr std::chrono::seconds kUnseenWritesEvery{5};

std::string digest(const std::string& facts) {
  return std::to_string(XXH3_64bits(facts.data(), facts.size()));
}

// A new label changes no row, but a renamed one does.
bool hides_changes(const Shape& before, const Shape& after) {
  return before.tables != after.tables || before.publication != after.publication ||
         before.date_style != after.date_style || before.unseen_writes != after.unseen_writes ||
         !std::ranges::includes(after.labels, before.labels);
}

}  // namespace

Receipts::Receipts(const Settings& settings, History history, Record stored)
    : settings_(settings),
      history_(std::move(history)),
      stored_(std::move(stored)),
      rules_(settings.rules.size()) {
  const std::vector<std::string>& servers = settings.cache.servers;
  for (const std::string& server : std::set(servers.begin(), servers.end())) fleet_ += " " + server;
}

Debts Receipts::review(const std::vector<Shape>& shapes, Steady::time_point now,
                       const std::optional<std::string>& former_publication) {
  Debts debts;
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    std::optional<Reviewed>& last = rules_[rule];
    Shape shape = shapes[rule];
    if (last && now < last->next_unseen_writes && shape.tables == last->shape.tables) {
      shape.unseen_writes = last->shape.unseen_writes;
    }
    Shape comparable = shape;
    comparable.publication = former_publication.value_or(shape.publication);

    const std::vector<std::string> expected = receipts_of(rule, comparable);
    const bool all_in_step =
        last ? !hides_changes(last->shape, comparable) : has_format_1_receipt(rule, comparable);
    for (std::size_t server = 0; server < expected.size() && !all_in_step; ++server) {
      if (last || !stored_.receipts.contains(expected[server])) debts.insert({server, rule});
    }
    const auto next_unseen =
        last && all_in_step ? last->next_unseen_writes : now + kUnseenWritesEvery;
    last = {shape, receipts_of(rule, shape), next_unseen};
  }
  return debts;
}

std::set<std::string> Receipts::all_but(const Debts& debts) const {
  std::set<std::string> receipts;
  std::set<std::string> withheld;  // Two rules that say the same have one receipt.
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    for (std::size_t server = 0; server < rules_[rule]->receipts.size(); ++server) {
      (debts.contains({server, rule}) ? withheld : receipts).insert(rules_[rule]->receipts[server]);
    }
  }
  std::erase_if(receipts, [&](const std::string& each) { return withheld.contains(each); });
  return receipts;
}

std::vector<std::string> Receipts::receipts_of(std::size_t rule, const Shape& shape) const {
  // With ketama, the other servers decide which keys this one is told of.
  const bool is_placed = settings_.placement == Placement::ketama;
  std::string facts;
  for (const std::string& fact :
       {history_.system, std::to_string(history_.timeline), history_.last_crash,
        settings_.rules[rule].key.text(), shape.tables, shape.publication, shape.date_style,
        shape.unseen_writes, is_placed && settings_.cache.servers.size() > 1 ? fleet_ : ""}) {
    facts += fact + "\n";
  }
  for (const std::string& label : shape.labels) facts += label + " ";

  std::vector<std::string> receipts;
  receipts.reserve(settings_.cache.servers.size());
  for (const std::string& server : settings_.cache.servers)
    receipts.push_back(digest(facts + server));
  return receipts;
}

// One receipt stood for all servers. Its follower placed keys by ketama, spelled dates one way and
// did not watch unpublished tables, so it vouches for no more than that.
bool Receipts::has_format_1_receipt(std::size_t rule, const Shape& shape) const {
  const bool same_placement =
      settings_.placement == Placement::ketama || settings_.cache.servers.size() == 1;
  if (!same_placement || !shape.date_style.empty() || !shape.unseen_writes.empty()) return false;
  std::string facts = history_.system + "/" + std::to_string(history_.timeline) + fleet_ + "\n" +
                      settings_.rules[rule].key.text() + "\n";
  for (const char& c : shape.tables) {
    facts += c == Shape::kPublicationMark ? std::string_view(shape.publication)
                                          : std::string_view(&c, 1);
  }
  return stored_.receipts.contains(digest(facts));
}

}  // namespace leasehold::follow::postgres
