// Commands that list keys. Each does a bounded slice of work in a turn, with one shard locked at a
// time, and so none may be part of a transaction.

#include <algorithm>
#include <array>
#include <random>

#include "protocol/redis/call.h"

namespace leasehold::redis {
namespace {

constexpr unsigned kPositionBits = 32;

void require_listing(const Call& call) {
  if (!call.host().options.listing_enabled)
    throw CommandError{"ERR listing keys is not allowed: the server runs with -X"};
}

// Nothing for one that matches every key.
std::optional<Pattern> compile_pattern(std::string_view text) {
  if (text.size() > 2 * kMaxKeyBytes) {
    throw CommandError{"ERR pattern is longer than " + std::to_string(2 * kMaxKeyBytes) + " bytes"};
  }
  if (text == "*") return std::nullopt;
  return Pattern{text};
}

// Adds matches until there are that many, or it has done a turn's work.
void list_slice(const Call& call, Listing& listing, std::size_t wanted) {
  constexpr std::size_t kMostWork = 2048;  // In items looked at.
  constexpr std::size_t kWorkOfStep = 2;
  constexpr std::size_t kBytesPerWork = 64;
  const Reply reply{listing.matches, Resp::two};
  std::vector<ListedItem> items;
  std::size_t work = 0;
  listing.cursor.visited = 0;
  while (!listing.complete && listing.match_count < wanted &&
         work + listing.cursor.visited < kMostWork) {
    items.clear();
    listing.complete = !call.host().cache.list(listing.cursor, items, call.context());
    work += kWorkOfStep;
    for (const ListedItem& item : items) {
      work += item.key.size() * (listing.pattern ? listing.pattern->cost() : 1) / kBytesPerWork;
      if (listing.pattern && !listing.pattern->matches(item.key)) continue;
      reply.bulk(item.key);
      ++listing.match_count;
    }
  }
}

// Its shard, and then the top of its position. So it fits a JavaScript number.
std::uint64_t to_scan_cursor(const cache::ListCursor& cursor) {
  return cursor.shard << kPositionBits | cursor.position >> kPositionBits;
}
cache::ListCursor from_scan_cursor(std::uint64_t number, Database database) {
  return {
      .database = database, .shard = number >> kPositionBits, .position = number << kPositionBits};
}

bool is_string_type(std::string_view type) {
  constexpr std::array<std::string_view, 5> kOthers{"list", "set", "zset", "hash", "stream"};
  if (is(type, "string")) return true;
  if (std::ranges::any_of(kOthers, [&](std::string_view other) { return is(type, other); }))
    return false;
  throw CommandError{"ERR unknown type name '" + excerpt(type) + "'"};
}

void scan(Call& call) {
  require_listing(call);
  const auto cursor = parse_number<std::uint64_t>(call.word(1));
  if (!cursor) throw CommandError{"ERR invalid cursor"};
  std::string_view pattern = "*";
  std::int64_t wanted = 10;
  bool wants_strings = true;
  for (std::size_t position = 2; position < call.words().size(); position += 2) {
    const std::string_view option = position + 1 < call.words().size() ? call.word(position) : "";
    if (is(call.word(position), "novalues"))
      throw CommandError{"ERR NOVALUES option can only be used in HSCAN"};
    if (is(call.word(position), "noscores"))
      throw CommandError{"ERR NOSCORES option can only be used in ZSCAN"};
    if (is(option, "match")) {
      pattern = call.word(position + 1);
    } else if (is(option, "type")) {
      wants_strings = is_string_type(call.word(position + 1));
    } else {
      wanted = is(option, "count") ? call.integer(position + 1) : 0;
      if (wanted < 1) throw CommandError{kSyntaxError};
    }
  }
  Listing listing{.cursor = from_scan_cursor(*cursor, call.database()),
                  .pattern = compile_pattern(pattern),
                  .complete = !wants_strings};
  list_slice(call, listing, wanted);
  if (!call.execution.reserve_reply(listing.matches.size())) return;
  const Reply reply = call.reply();
  reply.array(2);
  reply.bulk(std::to_string(listing.complete ? 0 : to_scan_cursor(listing.cursor)));
  reply.array(listing.match_count);
  listing.matches.visit(
      [&](std::string_view bytes, const auto& /*owner*/) { reply.spelled(bytes); });
}

void go_on_next_turn(const Call& call) { call.execution.progress = {Progress::State::listing}; }

// The reply begins with its length, so all of it is kept until the end.
void list_keys(Call& call) {
  require_listing(call);
  std::unique_ptr<Listing>& listing = call.client().listing;
  if (!listing) {
    listing = std::make_unique<Listing>(
        Listing{{.database = call.database()}, compile_pattern(call.word(1))});
  }
  if (listing->claimed_bytes == listing->matches.size()) list_slice(call, *listing, SIZE_MAX);
  if (!call.execution.claim(listing->matches.size() - listing->claimed_bytes)) return;
  listing->claimed_bytes = listing->matches.size();
  if (!listing->complete) return go_on_next_turn(call);
  call.reply().array(listing->match_count);
  call.execution.continue_reply(std::move(listing->matches));
}

// One of the first keys after a random place, or failing that, after the start.
void random_key(Call& call) {
  constexpr int kStepsPerTurn = 16;
  require_listing(call);
  cache::Cache& cache = call.host().cache;
  const std::uint64_t calls =
      call.execution.turn.statistics.commands[call.command.number].calls.get();
  std::mt19937_64 random{calls ^ cache.key(*call.client().caller.address).hash};
  std::unique_ptr<Listing>& listing = call.client().listing;
  if (!listing) {
    const std::uint64_t place = random() % (cache.shard_count() << kPositionBits);
    listing = std::make_unique<Listing>(
        Listing{.cursor = from_scan_cursor(place, call.database()), .from_the_start = false});
  }
  std::vector<ListedItem> items;
  for (int step = 0; step < kStepsPerTurn; ++step) {
    const bool more = cache.list(listing->cursor, items, call.context());
    if (!items.empty()) return call.reply().bulk(items[random() % items.size()].key);
    if (more) continue;
    if (std::exchange(listing->from_the_start, true)) return call.reply().null();
    listing->cursor = {.database = call.database()};
  }
  go_on_next_turn(call);
}

void sample_keys(Call& call) {
  constexpr std::int64_t kMostSampled = 1000;
  require_listing(call);
  const std::int64_t count = call.integer(1);
  if (count < 0) throw CommandError{kNotAnInteger};
  const Key prefix{.text = call.word(2), .database = call.database()};
  const auto items =
      call.host().cache.sample(std::min(count, kMostSampled), prefix, call.context());
  std::size_t bytes = 0;
  for (const ListedItem& item : items) bytes += item.key.size();
  if (!call.execution.reserve_reply(bytes)) return;
  call.reply().array(items.size());
  for (const ListedItem& item : items) call.reply().bulk(item.key);
}

}  // namespace

std::vector<Command> listing_commands() {
  return {
      {"scan", scan, -2, Command::kNotInMulti},
      {"keys", list_keys, 2, Command::kNotInMulti},
      {"randomkey", random_key, 1, Command::kNotInMulti},
      {"leasehold.sample", sample_keys, 3, Command::kNotInMulti},
  };
}

}  // namespace leasehold::redis
