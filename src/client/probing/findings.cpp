#include "client/probing/findings.h"

#include <algorithm>
#include <stdexcept>

namespace leasehold::client {

Findings::Findings(const std::vector<Milliseconds>& rechecks) {
  if (rechecks.empty()) throw std::invalid_argument("a probe needs at least one recheck");
  totals_.consistency.emplace_back();
  for (const Milliseconds after : rechecks) {
    if (after <= totals_.consistency.back().after) {
      throw std::invalid_argument("the times of rechecks must be above zero and in rising order");
    }
    totals_.consistency.push_back({.after = after});
  }
}

void Findings::sample(const std::string& key, const Look& look) {
  update(key, look);
  if (const auto suspect = suspects_.find(key);
      suspect != suspects_.end() && !look.is_inconclusive() && !suspect->second.shown_by(look)) {
    clear_suspect(suspect);
  }
  ++totals_.seen;
  if (!look.verdict) {
    ++totals_.vanished;
    return;
  }
  if (look.verdict == Verdict::unchecked) ++totals_.unchecked;
  if (look.is_inconclusive()) {
    ++totals_.skipped;
    return;
  }

  ++totals_.checked;
  if (look.verdict == Verdict::same) {
    for (Consistency& scale : totals_.consistency) ++scale.samples;
  } else if (lingering_.contains(key)) {
    count_sample(stale_.at(key).mismatch);
  } else {
    const auto [suspect, is_new] = suspects_.try_emplace(key, Mismatch{look.write, look.time});
    if (is_new) schedule_.emplace(due(suspect->second), key);
    count_sample(suspect->second);
  }
}

// A sample joins a time scale's figures only when its outcome there is known.
void Findings::count_sample(Mismatch& mismatch) {
  ++mismatch.samples;
  for (std::size_t scale = 0; scale <= mismatch.outlasted; ++scale) {
    ++totals_.consistency[scale].samples;
    ++totals_.consistency[scale].inconsistent;
  }
}

void Findings::clear_suspect(Suspects::iterator suspect) {
  const Mismatch& mismatch = suspect->second;
  for (std::size_t scale = mismatch.outlasted + 1; scale < totals_.consistency.size(); ++scale) {
    totals_.consistency[scale].samples += mismatch.samples;
  }
  forget(suspect);
}

void Findings::forget(Suspects::iterator suspect) {
  schedule_.erase({due(suspect->second), suspect->first});
  suspects_.erase(suspect);
}

Findings::Time Findings::due(const Mismatch& mismatch) const {
  return mismatch.since + totals_.consistency[mismatch.outlasted + 1].after;
}

std::optional<std::pair<Findings::Time, std::string>> Findings::next_recheck() const {
  if (schedule_.empty()) return std::nullopt;
  return *schedule_.begin();
}

std::optional<StaleKey> Findings::recheck(const std::string& key, const Look& look) {
  const auto suspect = suspects_.find(key);
  Mismatch& mismatch = suspect->second;
  if (look.is_inconclusive()) {
    forget(suspect);
    sample(key, {Verdict::unchecked});
    return std::nullopt;
  }
  if (!mismatch.shown_by(look)) {
    clear_suspect(suspect);
    return std::nullopt;
  }
  schedule_.erase({due(mismatch), key});
  Consistency& scale = totals_.consistency[++mismatch.outlasted];
  scale.samples += mismatch.samples;
  scale.inconsistent += mismatch.samples;
  if (&scale != &totals_.consistency.back()) {
    schedule_.emplace(due(mismatch), key);
    return std::nullopt;
  }

  ++totals_.stale_found;
  StaleKey entry{key, std::chrono::floor<Milliseconds>(look.time - mismatch.since)};
  if (stale_.size() < kMaxTracked || stale_.contains(key)) {
    stale_[key] = {mismatch, entry};
    lingering_.insert(key);
  }
  suspects_.erase(suspect);
  return entry;
}

void Findings::repaired(const std::string& key) {
  ++totals_.repaired;
  if (lingering_.erase(key) == 0) return;
  StaleKey& entry = stale_.at(key).entry;
  entry.repaired = entry.gone = true;
}

std::optional<std::string> Findings::next_lingering() {
  if (lingering_.empty()) return std::nullopt;
  const auto next = lingering_.upper_bound(last_lingering_);
  last_lingering_ = next == lingering_.end() ? *lingering_.begin() : *next;
  return last_lingering_;
}

void Findings::update(const std::string& key, const Look& look) {
  if (!lingering_.contains(key) || look.is_inconclusive()) return;
  auto& [mismatch, entry] = stale_.at(key);
  if (mismatch.shown_by(look)) {
    entry.stale_for = std::chrono::floor<Milliseconds>(look.time - mismatch.since);
  } else {
    entry.gone = true;
    lingering_.erase(key);
  }
}

ProbeReport Findings::report() const {
  ProbeReport report = totals_;
  report.undecided = suspects_.size();
  for (const auto& [key, proven] : stale_) report.stale.push_back(proven.entry);
  return report;
}

void add_report(ProbeReport& total, const ProbeReport& report, const std::string& server) {
  for (const auto count : {&ProbeReport::seen, &ProbeReport::checked, &ProbeReport::skipped,
                           &ProbeReport::unchecked, &ProbeReport::vanished, &ProbeReport::undecided,
                           &ProbeReport::stale_found, &ProbeReport::repaired}) {
    total.*count += report.*count;
  }
  total.consistency.resize(report.consistency.size());
  for (std::size_t i = 0; i < report.consistency.size(); ++i) {
    total.consistency[i].after = report.consistency[i].after;
    total.consistency[i].samples += report.consistency[i].samples;
    total.consistency[i].inconsistent += report.consistency[i].inconsistent;
  }
  const std::ptrdiff_t earlier = std::ssize(total.stale);
  for (const StaleKey& stale : report.stale) total.stale.emplace_back(stale).server = server;
  std::ranges::inplace_merge(total.stale, total.stale.begin() + earlier, {}, &StaleKey::key);
  total.stale.resize(std::min(total.stale.size(), Findings::kMaxTracked));
}

}  // namespace leasehold::client
