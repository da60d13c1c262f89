#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "follow/outdated.h"
#include "follow/timing.h"
#include "source/database.h"

// What the follower needs of a database.
namespace leasehold::follow {

// Orders the events of one feed, from 1 up. Only the feed knows what else it stands for.
enum class Position : std::uint64_t {};

// One server needs one rule's prefix invalidated. Both are indexes into Settings.
struct Debt {
  std::size_t server = 0;
  std::size_t rule = 0;

  auto operator<=>(const Debt&) const = default;
};
using Debts = std::set<Debt>;

// Committed, and visible to every snapshot that begins from now on.
struct Changes {
  Outdated outdated;
};

// Rows may have changed without these servers being told.
struct Gap {
  Debts debts;
};

struct Event {
  Position position{};
  std::uint64_t version = 0;  // A replica that has come this far has what the event is about.
  std::variant<Changes, Gap> what;
};

// What has become of the events read so far.
struct DeliveryState {
  std::optional<Position> waiting;  // The first event that the feed must still be able to repeat.
  Debts owed;                       // Prefixes that replace the undelivered events before it.

  [[nodiscard]] bool covers(Position position) const { return !waiting || position < *waiting; }
};

// Why a transaction cost a prefix: the source's log did not name the rows that it changed.
enum class Unlogged { cascade, statement, ddl, unreadable };
inline constexpr std::array<std::pair<Unlogged, std::string_view>, 4> kUnloggedCauses{{
    {Unlogged::cascade, "cascade"},
    {Unlogged::statement, "statement"},
    {Unlogged::ddl, "ddl"},
    {Unlogged::unreadable, "unreadable"},
}};

struct FeedStatus {
  std::string trouble;  // Why changes may not be arriving. Empty when well.
  Steady::duration lag{};
  std::uint64_t lag_bytes = 0;  // Of the source's log, beyond the acknowledged position.
  std::uint64_t invisible = 0;  // Transactions that are streamed but not yet visible.
  std::uint64_t transactions = 0;
  std::uint64_t rows = 0;
  std::uint64_t gaps = 0;
  std::map<Unlogged, std::uint64_t> unlogged;  // Empty for a feed that counts these as gaps.
};

// What a start would do, in sentences.
struct Survey {
  std::vector<std::string> actions;
  std::vector<std::string> risks;   // To the application's writes, now or later.
  std::vector<std::string> faults;  // Each with its remedy.
};

// Another program is using the feed, such as a follower that may have just died.
class InUse : public source::Error {
 public:
  using source::Error::Error;
};

// A database's committed changes. For one thread. Every call but status() and has_begun() may throw
// source::Error; the next read() then connects again, and loses nothing: it may repeat what was not
// acknowledged.
class Feed {
 public:
  Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  // Changes nothing.
  [[nodiscard]] virtual Survey survey() = 0;

  // Removes whatever following has left in the database.
  virtual void drop() = 0;

  // Returns by `deadline`, unless it has to connect, and perhaps sooner with nothing.
  [[nodiscard]] virtual std::vector<Event> read(Steady::time_point deadline,
                                                const std::stop_token& stop) = 0;

  // Lets the database forget what `delivery` covers. Debts outlive this process: the next one reads
  // them as a gap. Call it several times a second, to keep the connection alive.
  virtual void acknowledge(const DeliveryState& delivery) = 0;

  // The last acknowledgement.
  virtual void close(const DeliveryState& delivery) = 0;

  [[nodiscard]] virtual FeedStatus status() const = 0;

  // Whether it has ever been streaming. Until then, an error is a mistake in the set-up.
  [[nodiscard]] virtual bool has_begun() const = 0;
};

}  // namespace leasehold::follow
