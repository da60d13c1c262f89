#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "follow/feed.h"
#include "follow/postgres/record.h"
#include "follow/postgres/shape.h"
#include "follow/settings.h"

namespace leasehold::follow::postgres {

// Commits of one history may be missing from another.
struct History {
  std::string system;
  std::uint64_t timeline = 0;
  std::string last_crash;  // Changes when recovery may have lost asynchronous commits.
};

// Finds gaps: spans in which rows may have changed without a server being told. Performs no I/O.
//
// A receipt is a digest of one server, one rule, its shape and the source's history. While the
// record holds it, the slot has all that the server lacks of that rule. A pair without one gets
// its prefix invalidated, and a receipt only after that. So no crash can make a gap be forgotten.
class Receipts {
 public:
  // The settings must outlive this.
  Receipts(const Settings& settings, History history, Record stored);

  // Returns the pairs that have fallen out of step since the last review, or the stored record.
  // `former_publication` is its version before a change of options that lost nothing.
  [[nodiscard]] Debts review(const std::vector<Shape>& shapes, Steady::time_point now,
                             const std::optional<std::string>& former_publication = {});

  // For the shapes last reviewed.
  [[nodiscard]] std::set<std::string> all_but(const Debts& debts) const;

 private:
  struct Reviewed {
    Shape shape;
    std::vector<std::string> receipts;  // For each server.
    Steady::time_point next_unseen_writes{};
  };

  [[nodiscard]] std::vector<std::string> receipts_of(std::size_t rule, const Shape& shape) const;
  [[nodiscard]] bool has_format_1_receipt(std::size_t rule, const Shape& shape) const;

  const Settings& settings_;
  History history_;
  Record stored_;
  std::string fleet_;  // Every server, in order.
  std::vector<std::optional<Reviewed>> rules_;
};

}  // namespace leasehold::follow::postgres
