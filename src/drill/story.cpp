#include "drill/story.h"

#include <fmt/core.h>

#include "drill/summary.h"
#include "leasehold/client.h"

namespace leasehold::drill {

Story play_stale_set(const CacheTarget& target, Table& table, std::ostream& narration) {
  Story story{.strategy = target.options.strategy};
  const bool leased = story.strategy == client::Strategy::leases;
  const auto tell = [&](std::string step) {
    narration << "  " << story.steps.size() + 1 << ". " << step << '\n' << std::flush;
    story.steps.push_back(std::move(step));
  };
  narration << title_of(story) << '\n';

  constexpr int kRow = 0;
  const std::string key = target.key(kRow);
  client::Client reader{target.options};
  client::Client writer{target.options};

  const client::Lookup miss = reader.look_up(key);
  if (!miss.lease) throw std::runtime_error("the cache did not miss on the new key " + key);
  const std::uint64_t old_price = table.read(kRow);
  tell(fmt::format("A reader misses{} and reads the price from the database: {}.",
                   leased ? ", takes a lease," : "", old_price));

  const std::uint64_t new_price = table.write(kRow);
  tell(fmt::format("A writer commits a new price: {}.", new_price));

  writer.invalidate(key);
  tell(leased ? "The writer invalidates the key, and with it the reader's lease."
              : "The writer deletes the key, which holds nothing yet.");

  const bool stored = reader.fill(*miss.lease, {.value = std::to_string(old_price)});
  tell(fmt::format("The reader, running late, sets the key to {}. The cache {} it.", old_price,
                   stored ? "stores" : "refuses"));

  const client::Result next = writer.get(key, [&] { return std::to_string(table.read(kRow)); });
  const std::uint64_t seen = price_in(next.value);
  story.stale = seen != new_price;
  story.ending =
      story.stale
          ? fmt::format("Stale: the database says {}, but readers get {} until the key expires.",
                        new_price, seen)
          : fmt::format("Correct: the next reader gets {}.", seen);
  narration << "  " << story.ending << "\n\n" << std::flush;
  return story;
}

}  // namespace leasehold::drill
