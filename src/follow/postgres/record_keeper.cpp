#include "follow/postgres/record_keeper.h"

#include <algorithm>
#include <utility>

namespace leasehold::follow::postgres {

bool RecordKeeper::keep(std::set<std::string> receipts, Lsn position, bool is_last) {
  Record record{std::move(receipts)};
  if (!record.receipts.empty()) {
    record.timeline = timeline_;
    record.until = is_last ? position : ceiling_.above(position, Steady::now());
  }
  if (record != stored_ && (is_last || Steady::now() >= next_try_)) write(record);

  // An outdated record is harmless if it claims no more than is true, or if the slot will be
  // beyond its ceiling, which the next start takes for a gap.
  return std::ranges::includes(record.receipts, stored_.receipts) ||
         stored_.is_exceeded_by(position);
}

void RecordKeeper::write(const Record& record) {
  try {
    primary_.keep(record);
    stored_ = record;
    refusal_.clear();
  } catch (const source::Unavailable&) {
    throw;
  } catch (const source::Error& error) {
    next_try_ = Steady::now() + std::chrono::seconds{10};
    const std::string refusal = std::string("cannot comment on the publication: ") + error.what();
    if (std::exchange(refusal_, refusal) != refusal) {
      log_.warn(refusal + "; until it can, a restart may be a gap");
    }
  }
}

}  // namespace leasehold::follow::postgres
