#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "leasehold/probe.h"
#include "probe/compare_command.h"
#include "source/database.h"
#include "source/key_template.h"

namespace leasehold::probe {

// The keys of one template, and the query that gives their value from their parts.
struct Check {
  source::KeyTemplate key;
  std::optional<std::string> query;  // Without one, the command reads the source itself.

  // From `TEMPLATE=QUERY` or `TEMPLATE`. Throws std::invalid_argument.
  [[nodiscard]] static Check parse(std::string_view text);
};

// Compares cached entries with an SQL source, a command, or both. Every call throws
// std::exception when either fails.
class Checks {
 public:
  // Connects, and tries each query, so that a mistake shows even if no key is cached.
  Checks(std::vector<Check> checks, const std::string& source_url, CompareCommand command);

  [[nodiscard]] std::vector<std::string> prefixes() const;
  [[nodiscard]] client::Verdict compare(std::string_view key, const client::Entry& cached);

  void require_source_up();

  // Why the source last refused a key's parts, or nothing.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

 private:
  [[nodiscard]] std::optional<source::Rows> run(const Check& check,
                                                const std::vector<std::string>& parts);
  [[nodiscard]] client::Verdict judge(const Check& check, const source::Rows& rows,
                                      std::string_view key, const client::Entry& cached) const;

  std::vector<Check> checks_;  // The most specific first.
  CompareCommand command_;     // Its text may be empty.
  std::unique_ptr<source::Database> database_;
  std::string refusal_;
};

}  // namespace leasehold::probe
