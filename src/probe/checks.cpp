#include "probe/checks.h"

#include <algorithm>
#include <stdexcept>

namespace leasehold::probe {

using client::Verdict;

Check Check::parse(std::string_view text) {
  const auto [key, query] = source::split_definition(text);
  Check check{source::KeyTemplate(key)};
  if (query && !query->empty()) check.query = *query;
  return check;
}

Checks::Checks(std::vector<Check> checks, const std::string& source_url, CompareCommand command)
    : checks_(std::move(checks)), command_(std::move(command)) {
  if (checks_.empty()) {
    throw std::invalid_argument(
        "give at least one --check, as in 'user:{id}=select name from users where id = $1'");
  }
  std::stable_sort(checks_.begin(), checks_.end(), [](const Check& one, const Check& other) {
    return one.key.fixed_bytes() > other.key.fixed_bytes();
  });
  if (!source_url.empty()) database_ = source::open(source_url);
  for (const Check& check : checks_) {
    const std::string name = "the check of '" + check.key.text() + "'";
    if (!check.query) {
      if (command_.text.empty()) throw std::invalid_argument(name + " needs =QUERY or --compare");
    } else if (!database_) {
      throw std::invalid_argument(name + " needs --source");
    } else {
      (void)run(check, std::vector<std::string>(check.key.names().size(), "0"));
    }
  }
  refusal_.clear();
}

std::vector<std::string> Checks::prefixes() const {
  std::vector<std::string> prefixes;
  prefixes.reserve(checks_.size());
  for (const Check& check : checks_) prefixes.push_back(check.key.prefix());
  return prefixes;
}

void Checks::require_source_up() {
  if (database_) database_->query("select 1");
}

Verdict Checks::compare(std::string_view key, const client::Entry& cached) {
  for (const Check& check : checks_) {
    const std::optional<std::vector<std::string>> parts = check.key.match(key);
    if (!parts) continue;
    if (!check.query) return command_.judge(key, cached, std::nullopt);
    if (const std::optional<source::Rows> rows = run(check, *parts)) {
      return judge(check, *rows, key, cached);
    }
  }
  return Verdict::unknown;
}

// Nothing when a part does not suit its column: `user:count` is not a key of `user:{id}`.
std::optional<source::Rows> Checks::run(const Check& check, const std::vector<std::string>& parts) {
  try {
    return database_->query(*check.query, parts);
  } catch (const source::BadValue& error) {
    refusal_ = error.what();
    return std::nullopt;
  } catch (const source::Error& error) {
    throw source::Error("checking '" + check.key.text() + "': " + error.what());
  }
}

Verdict Checks::judge(const Check& check, const source::Rows& rows, std::string_view key,
                      const client::Entry& cached) const {
  if (rows.size() > 1 || (rows.size() == 1 && rows.front().size() != 1)) {
    throw std::invalid_argument("the query for '" + check.key.text() +
                                "' must return one column and at most one row");
  }
  const source::Cell expected = rows.empty() ? std::nullopt : rows.front().front();
  if (cached.value && !command_.text.empty()) return command_.judge(key, cached, expected);
  // Applications cache NULL as "no such row" or as no bytes.
  const bool null_as_empty = !rows.empty() && !expected && cached.value == "";
  return cached.value == expected || null_as_empty ? Verdict::same : Verdict::different;
}

}  // namespace leasehold::probe
