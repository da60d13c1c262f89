#include "store/store.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>
#include <vector>

#include "store/tuning.h"

namespace leasehold::store {
namespace {

std::size_t log_bytes(Record::Shape shape) {
  constexpr std::size_t kFragmentAllowance = 256;  // Its header, and the alignment of both.
  return shape.record_bytes() + (shape.fragmented() ? shape.tail_bytes() + kFragmentAllowance : 0);
}

}  // namespace

void Demand::add(Key key, std::size_t value_bytes) {
  const std::size_t whole_segments = Arena::segments_for(value_bytes);
  const std::size_t tail_bytes =
      value_bytes - std::min(value_bytes, whole_segments * kSegmentBytes);
  // A large value also takes a segment for its draft's tail, and may close one of the log.
  if (whole_segments > 0) large_segments_ += whole_segments + 2;
  const Record::Shape shape{key, tail_bytes, Record::kAllFields};
  log_bytes_ +=
      shape.record_bytes() + (shape.fragmented() ? tail_bytes + 2 * Fragment::kHeaderBytes : 0);
  longest_record_ = std::max(longest_record_, shape.record_bytes());
  ++writes_;
}

// Less than a record is wasted at the end of a segment. Alignment and splits of the index are only
// estimated: the arena's headroom covers any more.
std::size_t Demand::segments() const {
  constexpr std::size_t kQueues = 2;
  constexpr std::size_t kWritesPerSplit = 256;
  if (writes_ == 0) return 0;
  return large_segments_ + kQueues + log_bytes_ / (kSegmentBytes - longest_record_) + 1 +
         writes_ / kWritesPerSplit;
}

StoreStats& StoreStats::operator+=(const StoreStats& other) {
  items += other.items;
  item_bytes += other.item_bytes;
  stale_items += other.stale_items;
  stale_bytes += other.stale_bytes;
  large_items += other.large_items;
  large_item_bytes += other.large_item_bytes;
  dead_bytes += other.dead_bytes;
  index_bytes += other.index_bytes;
  evictions += other.evictions;
  evicted_unfetched += other.evicted_unfetched;
  evicted_nonzero += other.evicted_nonzero;
  if (other.evictions != 0 && other.last_eviction >= last_eviction) {
    last_eviction = other.last_eviction;
    evicted_idle_seconds = other.evicted_idle_seconds;
  }
  reclaimed += other.reclaimed;
  expired_unfetched += other.expired_unfetched;
  expired_on_read += other.expired_on_read;
  compactions += other.compactions;
  return *this;
}

Store::Store(Arena& arena, const Hasher& hasher, AgeRatio& age_ratio, Forecast& forecast,
             bool evict)
    : arena_(arena),
      hasher_(hasher),
      forecast_(forecast),
      evict_(evict),
      index_(arena, hasher_),
      log_(arena, evict ? kWorthCompactingBytes : 0),
      policy_(arena, age_ratio) {}

void Store::set_policies(std::shared_ptr<const Policies> policies) {
  policies_ = std::move(policies);
  policy_.set_policies(policies_);
}

bool Store::put(Key key, Item old, const Attributes& attributes, const Value& value, Instant now,
                WriteCause cause) {
  assert(key.text.size() <= kMaxKeyBytes && value.tail.size() <= kMaxTailBytes);
  const Record::Shape shape{key, value.tail.size(),
                            Record::fields_for(attributes) | (value.shared ? Record::kShared : 0)};
  if (forecast_.samples(key, value.size()) || forecast_.may_hold(key)) [[unlikely]] {
    forecast_.note_write(key, value.size(), attributes,
                         policy_.was_missed(key.hash) ? WriteCause::miss : cause, *policies_, now);
  }
  Record record = old.record_;
  if (record && !is_near_eviction(record) && overwrite(record, shape, attributes, value, now)) {
    return true;
  }
  Standing standing = policy_.place(key, cause);
  if (record) {
    standing.queue = std::max(standing.queue, log_.queue_of(record));
    standing.frequency = record.frequency();
  }
  compact_if_wasteful();
  bool stored = secure_room(key.hash, !record, standing.queue, shape, now);
  if (record) record = index_.find(key);  // Making room may have moved or evicted it.
  if (stored) {
    if (record) remove(key.hash, record);
    insert(key, standing, shape, attributes, value, now);
  } else {
    stored = record && overwrite(record, shape, attributes, value, now);
  }
  update_hints();
  return stored;
}

bool Store::update(Key key, Item item, const Attributes& attributes, Instant now) {
  if (attributes.state != State::stale && forecast_.may_hold(key)) {
    forecast_.note_update(key, attributes);
  }
  const Record record = item.record_;
  if (record.can_hold(attributes)) {
    count(record, -1);
    record.set_attributes(attributes);
    count(record, +1);
    update_hints();
    return true;
  }
  std::array<char, kMaxKeyBytes> text;
  const Key own_key{{text.data(), key.text.copy(text.data(), text.size())}, key.hash, key.database};
  std::array<char, kMaxTailBytes> scratch;
  const Record::Usage usage = record.usage();
  if (!put(own_key, item, attributes, read(item, scratch.data()), now, WriteCause::miss))
    return false;
  index_.find(own_key).set_usage(usage);
  return true;
}

void Store::make_stale(Item item, Instant since, bool expired) {
  const Attributes stale{.state = State::stale,
                         .flags = item.attributes().flags,
                         .stale_since = since,
                         .expired = expired};
  [[maybe_unused]] const bool in_place = update({}, item, stale, since);
  assert(in_place);
}

void Store::erase(Key key, Item item) {
  note_removal(key.hash, item.record_);
  remove(key.hash, item.record_);
  update_hints();
}

void Store::clear() {
  log_.clear();
  index_.clear();
  policy_.clear();
  shared_ = {};
  databases_ = {};
  stats_.items = stats_.item_bytes = stats_.stale_items = stats_.stale_bytes = 0;
  stats_.large_items = stats_.large_item_bytes = 0;
  reprieve_debt_ = 0;
  update_hints();
}

void Store::flush(Database database, std::uint64_t sequence, Instant now) {
  databases_.flush(database, sequence, now);
  update_hints();
}

std::uint64_t Store::scan(std::uint64_t cursor, const std::function<void(Item)>& visit) {
  return index_.scan(cursor, [&](Record record) { visit(Item{record}); });
}

std::uint64_t Store::scan_in_batches(std::uint64_t cursor,
                                     const std::function<void(std::span<const Item>)>& visit) {
  std::vector<Record> records;
  records.reserve(8 * kScanBatch);
  cursor = index_.gather(cursor, records);
  std::array<Item, kScanBatch> batch;
  for (std::span rest{records}; !rest.empty();) {
    const std::size_t size = std::min(rest.size(), kScanBatch);
    for (std::size_t index = 0; index < size; ++index) batch[index] = Item{rest[index]};
    visit(std::span{batch}.first(size));
    rest = rest.subspan(size);
  }
  return cursor;
}

Item Store::large_item(std::size_t place) const {
  const std::optional<std::uint64_t> hash = shared_.hash_in(place);
  return hash ? Item{index_.find_large(*hash, place)} : Item{};
}

StoreStats Store::stats() const {
  StoreStats result = stats_;
  result.dead_bytes = log_.dead_bytes();
  result.index_bytes = (index_.pages() + policy_.pages()) * kSegmentBytes;
  return result;
}

void Store::reset_stats() {
  stats_ = {stats_.items,       stats_.item_bytes,  stats_.stale_items,
            stats_.stale_bytes, stats_.large_items, stats_.large_item_bytes};
}

// Replaces a record where it lies, if the new one fits there. The value has less far to go than an
// inserted one, so it is to be spared at least once. A placeholder's fill is its first value.
bool Store::overwrite(Record record, Record::Shape shape, const Attributes& attributes,
                      const Value& value, Instant now) {
  const Record::Shape old = record.shape();
  const bool recount = shape != old || value.shared || record.state() != State::current ||
                       attributes.state != State::current || databases_.flushed_records() != 0;
  const bool retimed = !recount && record.has(Record::kExpiry);
  if (retimed) databases_.count(record, -1, 0);  // Its size stays.
  if (recount) {
    if (shape != old && (shape.fragmented() || old.fragmented())) return false;
    const Record::Shared shared = record.shared();
    count(record, -1);
    if (!log_.resize(record.data(), old.record_bytes(), shape.record_bytes())) {
      count(record, +1);
      return false;
    }
    if (shared.bytes != 0) shared_.remove(shared);
  }
  const bool renewed = record.state() != State::placeholder;
  record.start(shape, std::max(record.frequency(), renewed ? 1U : 0U), false, now);
  record.set_attributes(attributes);
  tail::overwrite(record, value.tail);
  if (retimed) databases_.count(record, +1, 0);
  if (!recount) {
    log_.note_times(record);
    if (attributes.expires_at != kNever) update_hints();
    return true;
  }
  if (value.shared) record.set_shared(shared_.add(value.shared, record.hash(hasher_)));
  count(record, +1);
  update_hints();
  return true;
}

void Store::insert(Key key, Standing standing, Record::Shape shape, const Attributes& attributes,
                   const Value& value, Instant now) {
  const Record record{log_.append(standing.queue, shape.record_bytes())};
  record.start(shape, standing.frequency, standing.unread, now);
  record.set_key(key);
  record.set_attributes(attributes);
  if (value.shared) record.set_shared(shared_.add(value.shared, key.hash));
  tail::write(log_, record, value.tail);
  if (value.shared) log_.add_shared_bytes(standing.queue, value.shared->size);
  index_.insert(key.hash, record);
  count(record, +1);
}

// Sees to it that the index has a place for the key, and that the log can take the record.
bool Store::secure_room(std::uint64_t hash, bool new_key, Queue queue, Record::Shape shape,
                        Instant now) {
  const std::size_t bytes = log_bytes(shape);
  const int log_segments = bytes > kSegmentBytes ? 2 : 1;
  // After the limit was lowered, a write pays for itself and a segment more, not for it all.
  const std::ptrdiff_t floor = std::min<std::ptrdiff_t>(arena_.available() + 1, 0);
  while (true) {
    const bool grow = new_key && index_.must_grow(hash);
    const int needed = (grow ? 1 : 0) + (log_.room(queue) < bytes ? log_segments : 0);
    if (room_is_reserved_ || arena_.available() - needed >= floor)
      return !grow || index_.grow(hash);
    if (!make_room(now)) return needed == 0;
  }
}

void Store::remove(std::uint64_t hash, Record record) {
  index_.erase(hash, record);
  count(record, -1);
  if (record.has(Record::kShared)) shared_.remove(record.shared());
  tail::release(log_, record);
  log_.release(record.data(), record.shape().record_bytes());
}

// Moves a record, but not its fragments, to the end of a queue.
Record Store::move(std::uint64_t hash, Record record, Queue queue) {
  const std::size_t bytes = record.shape().record_bytes();
  const Record moved{log_.append(queue, bytes)};
  std::memcpy(moved.data(), record.data(), bytes);
  index_.replace(hash, record, moved);
  tail::adopt(moved);
  count(record, -1);
  count(moved, +1);
  log_.release(record.data(), bytes);
  return moved;
}

// Enters a record in every tally (+1), or takes it out (-1).
void Store::count(Record record, int sign) {
  const std::ptrdiff_t bytes = sign * static_cast<std::ptrdiff_t>(record.total_bytes());
  const bool stale = record.state() == State::stale;
  (stale ? stats_.stale_items : stats_.items) += static_cast<std::uint64_t>(sign);
  (stale ? stats_.stale_bytes : stats_.item_bytes) += static_cast<std::uint64_t>(bytes);
  if (!stale && record.has(Record::kShared)) [[unlikely]] {
    stats_.large_items += static_cast<std::uint64_t>(sign);
    stats_.large_item_bytes += static_cast<std::uint64_t>(bytes);
  }
  databases_.count(record, sign, record.total_bytes());
  if (stale) log_.count_stale(record, sign);
  if (sign > 0) log_.note_times(record);
}

}  // namespace leasehold::store
