#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "leasehold/probe.h"
#include "probe/comparer.h"
#include "probe/source_reader.h"
#include "source/key_template.h"

namespace leasehold::probe {

// The keys of one template, and the query that gives their value from their parts.
struct Check {
  source::KeyTemplate key;
  std::optional<std::string> query;  // Without one, the comparer reads the source itself.

  // From `TEMPLATE=QUERY` or `TEMPLATE`. Throws std::invalid_argument.
  [[nodiscard]] static Check parse(std::string_view text);
};

// Compares cached entries with an SQL source, a comparer, or both. Every call throws
// std::exception when either fails.
class Checks {
 public:
  // Connects, and tries each query, so that a mistake shows even if no key is cached.
  // The comparer may be null.
  Checks(std::vector<Check> checks, const std::string& source_url,
         std::unique_ptr<Comparer> comparer);

  [[nodiscard]] std::vector<std::string> prefixes() const;
  [[nodiscard]] bool fits_any(std::string_view key) const;
  [[nodiscard]] client::Verdict compare(std::string_view key, const client::Entry& cached);

  void require_source_up();

  // Why the source last refused a key's parts or its row, or nothing.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

  // The templates by which no key has been compared.
  [[nodiscard]] std::vector<source::KeyTemplate> unused() const;

 private:
  using Outcome = std::variant<source::Rows, client::Verdict>;  // A verdict if the query failed.
  struct Look {
    const Check& check;
    const std::vector<std::string>& parts;
    std::string_view key;
    const client::Entry& cached;
  };

  [[nodiscard]] client::Verdict compare_with_query(const Look& look);
  [[nodiscard]] Outcome run(const Check& check, const std::vector<std::string>& parts,
                            SourceReader::Spelling spelling);
  [[nodiscard]] client::Verdict judge(const Outcome& outcome, const Look& look);

  std::vector<Check> checks_;  // The most specific first.
  std::set<const Check*> used_;
  std::unique_ptr<Comparer> comparer_;
  std::optional<SourceReader> reader_;
  std::string refusal_;
};

}  // namespace leasehold::probe
