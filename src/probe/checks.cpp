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

Checks::Checks(std::vector<Check> checks, const std::string& source_url,
               std::unique_ptr<Comparer> comparer)
    : checks_(std::move(checks)), comparer_(std::move(comparer)) {
  if (checks_.empty()) {
    throw std::invalid_argument(
        "give at least one --check, as in 'user:{id}=select name from users where id = $1'");
  }
  std::stable_sort(checks_.begin(), checks_.end(), [](const Check& one, const Check& other) {
    return one.key.fixed_bytes() > other.key.fixed_bytes();
  });
  if (!source_url.empty()) reader_.emplace(source_url);
  for (const Check& check : checks_) {
    const std::string name = "the check of '" + check.key.text() + "'";
    if (!check.query) {
      if (!comparer_)
        throw std::invalid_argument(name + " needs =QUERY or --compare or --comparer");
    } else if (!reader_) {
      throw std::invalid_argument(name + " needs --source");
    } else {
      (void)run(check, std::vector<std::string>(check.key.names().size(), "0"),
                SourceReader::Spelling::usual);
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
  if (reader_) reader_->query("select 1");
}

std::vector<source::KeyTemplate> Checks::unused() const {
  std::vector<source::KeyTemplate> templates;
  for (const Check& check : checks_) {
    if (!used_.contains(&check)) templates.push_back(check.key);
  }
  return templates;
}

bool Checks::fits_any(std::string_view key) const {
  return std::ranges::any_of(checks_,
                             [&](const Check& check) { return check.key.match(key).has_value(); });
}

Verdict Checks::compare(std::string_view key, const client::Entry& cached) {
  for (const Check& check : checks_) {
    const std::optional<std::vector<std::string>> parts = check.key.match(key);
    if (!parts) continue;
    const Verdict verdict = check.query ? compare_with_query({check, *parts, key, cached})
                                        : comparer_->judge(key, cached, std::nullopt);
    if (verdict == Verdict::same || verdict == Verdict::different) used_.insert(&check);
    if (verdict != Verdict::unknown) return verdict;
  }
  return Verdict::unknown;
}

// A value is right in either spelling. But a key that is misread finds no row, so after a
// difference only a row can prove it right.
Verdict Checks::compare_with_query(const Look& look) {
  Outcome outcome = run(look.check, look.parts, SourceReader::Spelling::usual);
  const Verdict usual = judge(outcome, look);
  if (!reader_->has_own_spelling() || usual == Verdict::same || usual == Verdict::unknown)
    return usual;

  const bool was_read = std::holds_alternative<source::Rows>(outcome);
  outcome = run(look.check, look.parts, SourceReader::Spelling::own);
  if (!was_read) return judge(outcome, look);
  const auto* const rows = std::get_if<source::Rows>(&outcome);
  return rows && !rows->empty() && judge(outcome, look) == Verdict::same ? Verdict::same : usual;
}

// A part that does not suit its column makes the key another's: `user:count` is no `user:{id}`.
Checks::Outcome Checks::run(const Check& check, const std::vector<std::string>& parts,
                            SourceReader::Spelling spelling) {
  try {
    return reader_->query(*check.query, parts, spelling);
  } catch (const source::BadParameter& error) {
    refusal_ = error.what();
    // A NUL is refused before the column is known, so the key may well be this check's.
    const auto has_nul = [](const std::string& part) { return part.find('\0') != part.npos; };
    return std::ranges::any_of(parts, has_nul) ? Verdict::unchecked : Verdict::unknown;
  } catch (const source::BadValue& error) {
    refusal_ = error.what();
    return Verdict::unchecked;
  } catch (const source::Error& error) {
    throw source::Error("checking '" + check.key.text() + "': " + error.what());
  }
}

Verdict Checks::judge(const Outcome& outcome, const Look& look) {
  const auto& [check, parts, key, cached] = look;
  if (const auto* const verdict = std::get_if<Verdict>(&outcome)) return *verdict;
  const auto& rows = std::get<source::Rows>(outcome);
  if (rows.size() > 1 || (rows.size() == 1 && rows.front().size() != 1)) {
    throw std::invalid_argument("the query for '" + check.key.text() +
                                "' must return one column and at most one row");
  }
  const source::Cell expected = rows.empty() ? std::nullopt : rows.front().front();
  if (cached.value && comparer_) return comparer_->judge(key, cached, expected);
  // Applications cache NULL as "no such row" or as no bytes.
  const bool null_as_empty = !rows.empty() && !expected && cached.value == "";
  return cached.value == expected || null_as_empty ? Verdict::same : Verdict::different;
}

}  // namespace leasehold::probe
