#include "drill/outcome.h"

#include <algorithm>

namespace leasehold::drill {
namespace {

double per_second(std::size_t count, Duration span) {
  return static_cast<double>(count) * 1000 / static_cast<double>(span.count());
}

}  // namespace

std::optional<double> Measurement::queries_per_invalidation() const {
  if (invalidations == 0) return std::nullopt;
  return static_cast<double>(queries.size()) / static_cast<double>(invalidations);
}

const Measurement* Outcome::find(client::Strategy strategy) const {
  const auto found = std::ranges::find(measurements, strategy, &Measurement::strategy);
  return found == measurements.end() ? nullptr : &*found;
}

double Outcome::peak(const Measurement& measurement) const {
  const Duration window = std::min<Duration>(workload.duration, std::chrono::seconds{1});
  const std::vector<Micros>& times = measurement.queries;
  std::size_t most = 0;
  for (std::size_t first = 0, last = 0; last < times.size(); ++last) {
    while (times[last] - times[first] >= window) ++first;
    most = std::max(most, last - first + 1);
  }
  return per_second(most, window);
}

std::optional<double> Outcome::peak_ratio() const {
  const Measurement* const plain = find(client::Strategy::plain);
  const Measurement* const leases = find(client::Strategy::leases);
  if (!plain || !leases || plain->queries.empty() || leases->queries.empty()) return std::nullopt;
  return peak(*plain) / peak(*leases);
}

std::vector<double> Outcome::load(const Measurement& measurement) const {
  std::vector<double> rates(workload.duration / step());
  for (const Micros began : measurement.queries) {
    const std::size_t index = began / step();
    rates.resize(std::max(rates.size(), index + 1));
    rates[index] += per_second(1, step());
  }
  return rates;
}

Duration Outcome::step() const {
  constexpr int kMostSteps = 200;
  return std::max(Duration{100}, workload.duration / kMostSteps);
}

bool Outcome::promise_broken() const {
  const Measurement* const leases = find(client::Strategy::leases);
  if (leases && leases->was_stale()) return true;
  return std::ranges::any_of(stories, [](const Story& story) {
    return story.stale && story.strategy == client::Strategy::leases;
  });
}

Micros percentile(std::vector<Micros>& samples, std::size_t percent) {
  if (samples.empty()) return {};
  const auto rank = static_cast<std::ptrdiff_t>((samples.size() * percent + 99) / 100);
  const auto place = samples.begin() + rank - 1;
  std::nth_element(samples.begin(), place, samples.end());
  return *place;
}

}  // namespace leasehold::drill
