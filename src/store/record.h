#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "model/hasher.h"
#include "model/key.h"
#include "store/attributes.h"
#include "store/bytes.h"
#include "store/segment.h"

namespace leasehold::store {

// A segment of the log is a run of records, fragments and holes, told apart by their first byte.
// A record's is the length of its key, unless its header is extended.
enum class Marker : std::uint8_t {
  extended_record = 252,
  fragment = 253,
  hole = 254,
  one_byte_hole = 255,
};

// The bytes of one item: a header, the key, those optional fields it needs, and the body.
//
// The header's bits, from the lowest: key length (8), tail length (14), fields present (5),
// state (2), fetched (1), frequency (2), sequence (49), origin (2), unread (1), last access (20).
// A stale copy has its time (48) and `expired` (1) in place of the sequence.
// A longer key, or one outside database 0, extends the header by its length (16) and database (8).
// The body is the value's tail, or for a long tail the address of its first Fragment.
class Record {
 public:
  // kTime holds a current item's `expiry_limit`, and another's `stale_since`.
  enum Field : std::uint8_t { kFlags = 1, kExpiry = 2, kCas = 4, kTime = 8, kShared = 16 };
  static constexpr unsigned kAllFields = 31;

  // Where the store keeps the whole segments of a large value.
  struct Shared {
    std::uint32_t slot = 0;
    std::uint32_t bytes = 0;
  };

  // What fetched() and idle_seconds() tell, to carry over when a record is rewritten.
  struct Usage {
    bool fetched = false;
    std::uint32_t access = 0;
  };

  // All that decides a record's size.
  class Shape {
   public:
    Shape(Key key, std::size_t tail_bytes, unsigned fields) {
      const bool extended = key.text.size() >= kExtended || key.database != 0;
      const std::size_t first_byte = extended ? kExtended : key.text.size();
      bits_ = static_cast<std::uint32_t>(first_byte | tail_bytes << 8 | fields << kFieldsShift);
      key_end_ = static_cast<std::uint32_t>((extended ? kExtendedHeaderBytes : kHeaderBytes) +
                                            key.text.size());
    }
    bool operator==(const Shape&) const = default;

    [[nodiscard]] std::size_t tail_bytes() const { return bits_ >> 8 & 0x3fff; }
    [[nodiscard]] unsigned fields() const { return bits_ >> kFieldsShift; }
    [[nodiscard]] bool fragmented() const { return tail_bytes() > kMaxInlineBytes; }
    [[nodiscard]] std::size_t offset_of(Field field) const {
      return key_end_ + kFieldBytes[fields() & (field - 1U)];
    }
    [[nodiscard]] std::size_t body_offset() const { return key_end_ + kFieldBytes[fields()]; }
    [[nodiscard]] std::size_t record_bytes() const {
      return body_offset() + (fragmented() ? sizeof(char*) : tail_bytes());
    }

   private:
    friend class Record;
    Shape(std::uint32_t bits, std::size_t key_end)
        : bits_(bits), key_end_(static_cast<std::uint32_t>(key_end)) {}

    std::uint32_t bits_;  // The header's lowest.
    std::uint32_t key_end_;
  };

  static constexpr std::size_t kHeaderBytes = 13;
  // A longer tail is fragmented, so that little is wasted at the end of a segment.
  static constexpr std::size_t kMaxInlineBytes = 768;
  static constexpr unsigned kMaxFrequency = 3;

  Record() = default;
  explicit Record(char* data) : data_(data) {}
  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] char* data() const { return data_; }

  [[nodiscard]] static unsigned fields_for(const Attributes& attributes) {
    const unsigned flags = attributes.flags != 0 ? kFlags : 0;
    if (attributes.state == State::stale) return flags;
    const bool dated = attributes.state == State::current ? attributes.expiry_limit != kNever
                                                          : attributes.stale_since != Instant{};
    return flags | (attributes.expires_at != kNever ? kExpiry : 0) |
           (attributes.chosen_cas ? kCas : 0) | (dated ? kTime : 0);
  }

  // Begins a record, which set_key, set_attributes, set_shared and the body complete.
  void start(Shape shape, unsigned frequency, bool unread, Instant now) const {
    save(data_, shape.bits_ | frequency << kFrequencyShift);
    save(data_ + kAccessOffset, seconds(now) << kAccessShift | (unread ? kUnread : 0));
  }

  [[nodiscard]] Shape shape() const {
    return {word() & kShapeMask, static_cast<std::size_t>(key().end() - data_)};
  }
  [[nodiscard]] bool has(Field field) const { return (word() >> kFieldsShift & field) != 0; }

  [[nodiscard]] std::string_view key() const {
    if (extended()) [[unlikely]] {
      return {data_ + kExtendedHeaderBytes, load<std::uint16_t>(data_ + kHeaderBytes)};
    }
    return {data_ + kHeaderBytes, word() & 0xff};
  }
  [[nodiscard]] Database database() const {
    return extended() ? load<Database>(data_ + kDatabaseOffset) : Database{0};
  }
  [[nodiscard]] bool has_key(const Key& wanted) const {
    return database() == wanted.database && key() == wanted.text;
  }
  [[nodiscard]] std::uint64_t hash(const Hasher& hasher) const {
    return hasher(key(), database()).hash;
  }
  void set_key(Key key) const {
    if (extended()) {
      save(data_ + kHeaderBytes, static_cast<std::uint16_t>(key.text.size()));
      save(data_ + kDatabaseOffset, key.database);
    }
    key.text.copy(data_ + (extended() ? kExtendedHeaderBytes : kHeaderBytes), key.text.size());
  }

  [[nodiscard]] char* body() const { return data_ + shape().body_offset(); }
  [[nodiscard]] State state() const { return static_cast<State>(word() >> kStateShift & 3); }

  [[nodiscard]] Shared shared() const {
    return has(kShared) ? load<Shared>(at(kShared)) : Shared{};
  }
  void set_shared(Shared shared) const { save(at(kShared), shared); }
  [[nodiscard]] std::size_t value_bytes() const { return shape().tail_bytes() + shared().bytes; }
  [[nodiscard]] std::size_t total_bytes() const { return shape().body_offset() + value_bytes(); }

  [[nodiscard]] Attributes attributes() const {
    Attributes result{.state = state()};
    if (has(kFlags)) result.flags = load<std::uint32_t>(at(kFlags));
    if (result.state == State::stale) {
      result.stale_since = load_time(data_ + kSequenceOffset);
      result.expired = (last_word() & kExpired) != 0;
      return result;
    }
    const auto order = load<std::uint64_t>(data_ + kSequenceOffset);
    result.sequence = order & kSequenceMask;
    result.origin = static_cast<Origin>((order & kOriginMask) >> kOriginShift);
    if (has(kExpiry)) result.expires_at = load_time(at(kExpiry));
    if (has(kCas)) result.chosen_cas = load<std::uint64_t>(at(kCas));
    if (has(kTime)) {
      (result.state == State::current ? result.expiry_limit : result.stale_since) =
          load_time(at(kTime));
    }
    return result;
  }

  // Whether set_attributes can store these. Any record can become a stale copy of itself.
  [[nodiscard]] bool can_hold(const Attributes& attributes) const {
    const bool spare_cas = has(kCas) && !attributes.chosen_cas && attributes.state != State::stale;
    return (fields_for(attributes) & ~shape().fields()) == 0 && !spare_cas;
  }

  void set_attributes(const Attributes& attributes) const {
    const Shape layout = shape();
    const auto field = [&](Field which) {
      return (layout.fields() & which) != 0 ? data_ + layout.offset_of(which) : nullptr;
    };
    set_bits(kStateShift, 3, static_cast<unsigned>(attributes.state));
    if (char* to = field(kFlags)) save(to, attributes.flags);
    char* const sequence = data_ + kSequenceOffset;
    if (attributes.state == State::stale) {
      save(data_ + kAccessOffset, (last_word() & ~kExpired) | (attributes.expired ? kExpired : 0));
      return save_time(sequence, attributes.stale_since);
    }
    save(sequence, (load<std::uint64_t>(sequence) & ~(kSequenceMask | kOriginMask)) |
                       (attributes.sequence & kSequenceMask) |
                       static_cast<std::uint64_t>(attributes.origin) << kOriginShift);
    if (char* to = field(kExpiry)) save_time(to, attributes.expires_at);
    if (char* to = field(kCas)) save(to, attributes.chosen_cas.value_or(0));
    if (char* to = field(kTime)) {
      const bool current = attributes.state == State::current;
      save_time(to, current ? attributes.expiry_limit : attributes.stale_since);
    }
  }

  [[nodiscard]] Earliest earliest() const {
    if (state() == State::stale) return {.stale = load_time(data_ + kSequenceOffset)};
    return {.expiry = has(kExpiry) ? load_time(at(kExpiry)) : kNever};
  }

  [[nodiscard]] bool fetched() const { return (word() & kFetched) != 0; }
  [[nodiscard]] unsigned frequency() const { return word() >> kFrequencyShift; }
  void set_frequency(unsigned frequency) const { set_bits(kFrequencyShift, 3, frequency); }

  // See Standing::unread.
  [[nodiscard]] bool unread() const { return (last_word() & kUnread) != 0; }

  [[nodiscard]] Usage usage() const { return {fetched(), access()}; }
  void set_usage(Usage usage) const {
    save(data_, (word() & ~kFetched) | (usage.fetched ? kFetched : 0));
    set_access(usage.access);
  }

  // Writes only what changes, so that a hot item's cache line stays clean and shared.
  void note_read(bool proves_reuse, Instant now) const {
    const std::uint32_t before = word();
    const std::uint32_t step =
        proves_reuse && frequency() < kMaxFrequency ? 1U << kFrequencyShift : 0;
    const std::uint32_t after = (before | kFetched) + step;
    if (after != before) save(data_, after);
    const std::uint32_t last = (last_word() % kUnread) | seconds(now) << kAccessShift;
    if (last != last_word()) save(data_ + kAccessOffset, last);
  }

  [[nodiscard]] std::uint32_t idle_seconds(Instant now) const {
    const std::uint32_t idle = (seconds(now) - access()) & kAccessMask;
    // Another thread's clock reading may be a little ahead of this one's.
    return idle > kAccessMask - 3600 ? 0 : std::min(idle, kMaxIdleSeconds);
  }
  // The time of last access wraps after 12 days unless this is called every few days.
  void cap_idle_time(Instant now) const {
    if (idle_seconds(now) == kMaxIdleSeconds) set_access(seconds(now) - kMaxIdleSeconds);
  }

 private:
  static constexpr auto kExtended = static_cast<std::size_t>(Marker::extended_record);
  static constexpr std::size_t kDatabaseOffset = kHeaderBytes + sizeof(std::uint16_t);
  static constexpr std::size_t kExtendedHeaderBytes = kDatabaseOffset + sizeof(Database);
  static constexpr unsigned kFieldsShift = 22;
  static constexpr unsigned kStateShift = 27;
  static constexpr std::uint32_t kShapeMask = (1U << kStateShift) - 1;
  static constexpr std::uint32_t kFetched = 1U << 29;
  static constexpr unsigned kFrequencyShift = 30;
  static constexpr std::size_t kSequenceOffset = 4;
  static constexpr unsigned kOriginShift = 49;
  static constexpr std::uint64_t kSequenceMask = (std::uint64_t{1} << kOriginShift) - 1;
  static constexpr std::uint64_t kOriginMask = std::uint64_t{3} << kOriginShift;
  static constexpr std::size_t kAccessOffset = 9;  // The top of the header's last four bytes.
  static constexpr std::uint32_t kExpired = 1U << 8;
  static constexpr std::uint32_t kUnread = 1U << 11;  // Next below the time of access.
  static constexpr unsigned kAccessShift = 12;
  static constexpr std::uint32_t kAccessMask = (1U << 20) - 1;
  static constexpr std::uint32_t kMaxIdleSeconds = 7 * 24 * 3600;
  static constexpr std::size_t kTimeBytes = 6;
  static constexpr std::int64_t kNeverTime = (std::int64_t{1} << 47) - 1;

  // The bytes taken by each set of fields.
  static constexpr std::array<std::uint8_t, 32> kFieldBytes = [] {
    constexpr std::array<std::uint8_t, 5> kSizes{4, kTimeBytes, 8, kTimeBytes, 8};
    std::array<std::uint8_t, 32> sums{};
    for (unsigned set = 1; set < sums.size(); ++set) {
      sums[set] = static_cast<std::uint8_t>(sums[set & (set - 1)] + kSizes[std::countr_zero(set)]);
    }
    return sums;
  }();

  // Two bytes of the record always precede a time.
  [[nodiscard]] static Instant load_time(const char* from) {
    const std::int64_t time = load<std::int64_t>(from - 2) >> 16;
    return time == kNeverTime ? kNever : Instant{Duration{time}};
  }
  static void save_time(char* to, Instant instant) {
    const auto time =
        std::clamp<std::int64_t>(instant.time_since_epoch().count(), -kNeverTime, kNeverTime);
    std::memcpy(to, &time, kTimeBytes);
  }
  [[nodiscard]] static std::uint32_t seconds(Instant now) {
    return static_cast<std::uint32_t>(now.time_since_epoch().count() / 1000) & kAccessMask;
  }

  [[nodiscard]] bool extended() const { return (word() & 0xff) == kExtended; }
  [[nodiscard]] std::uint32_t word() const { return load<std::uint32_t>(data_); }
  [[nodiscard]] std::uint32_t last_word() const {
    return load<std::uint32_t>(data_ + kAccessOffset);
  }
  void set_bits(unsigned shift, unsigned mask, unsigned value) const {
    save(data_, (word() & ~(mask << shift)) | value << shift);
  }
  [[nodiscard]] char* at(Field field) const { return data_ + shape().offset_of(field); }
  [[nodiscard]] std::uint32_t access() const { return last_word() >> kAccessShift; }
  void set_access(std::uint32_t second) const {
    const std::uint32_t rest = last_word() % (1U << kAccessShift);
    save(data_ + kAccessOffset, rest | second << kAccessShift);
  }

  char* data_ = nullptr;
};

// A piece of a long tail: the marker, its length, its record's address, the next piece's, and
// bytes.
class Fragment {
 public:
  static constexpr std::size_t kHeaderBytes = 19;

  explicit Fragment(char* data) : data_(data) {}
  [[nodiscard]] static bool begins_at(const char* entry) {
    return load<Marker>(entry) == Marker::fragment;
  }
  [[nodiscard]] static Fragment first_of(Record record) {
    return Fragment{record.shape().fragmented() ? load<char*>(record.body()) : nullptr};
  }
  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] char* data() const { return data_; }

  void write(Record owner, std::string_view bytes) const {
    save(data_, Marker::fragment);
    save(data_ + 1, static_cast<std::uint16_t>(bytes.size()));
    set_owner(owner);
    bytes.copy(payload(), bytes.size());
  }

  [[nodiscard]] std::size_t payload_bytes() const { return load<std::uint16_t>(data_ + 1); }
  [[nodiscard]] std::size_t total_bytes() const { return kHeaderBytes + payload_bytes(); }
  [[nodiscard]] char* payload() const { return data_ + kHeaderBytes; }
  [[nodiscard]] Record owner() const { return Record{load<char*>(data_ + 3)}; }
  void set_owner(Record owner) const { save(data_ + 3, owner.data()); }
  // Where the next piece's address is kept, as a record's body keeps the first one's.
  [[nodiscard]] char* link() const { return data_ + 11; }
  [[nodiscard]] Fragment next() const { return Fragment{load<char*>(link())}; }

 private:
  char* data_;
};

}  // namespace leasehold::store
