#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>

namespace leasehold::follow::mysql {

struct LogPosition {
  std::string file;  // Such as `binlog.000007`.
  std::uint64_t offset = 0;

  // Rises with the position, from file to file too.
  [[nodiscard]] std::uint64_t rank() const;
};

// MySQL's name for a transaction.
struct Gtid {
  static constexpr std::size_t kUuidBytes = 16;

  struct Source {
    std::string uuid;
    std::string tag;

    auto operator<=>(const Source&) const = default;
  };

  Source source;
  std::uint64_t number = 0;
};

class GtidSet {
 public:
  // As `gtid_executed` spells it. Throws source::Error.
  [[nodiscard]] static GtidSet parse(std::string_view text);

  [[nodiscard]] bool contains(const Gtid& gtid) const;

  // As the dump command takes it.
  [[nodiscard]] std::string encode() const;

 private:
  using Ranges = std::map<std::uint64_t, std::uint64_t>;  // From each first number to its last.
  std::map<Gtid::Source, Ranges> ranges_;
};

// Divides the log into what came before and what did not.
using Cursor = std::variant<LogPosition, GtidSet>;

// An XA transaction's name, as the log spells it after `XA COMMIT`, in lower case.
[[nodiscard]] std::string spell_xid(std::int64_t format, std::string_view global,
                                    std::string_view branch);

}  // namespace leasehold::follow::mysql
