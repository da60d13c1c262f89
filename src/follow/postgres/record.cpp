#include "follow/postgres/record.h"

#include <sstream>

#include "source/database.h"

namespace leasehold::follow::postgres {
namespace {

constexpr std::string_view kHeading = "Kept by leasehold follow. In step:";

}  // namespace

Record Record::parse(std::string_view comment) {
  if (!comment.starts_with(kHeading)) return {};
  std::istringstream words{std::string(comment.substr(kHeading.size()))};
  Record record;
  try {
    for (std::string word; words >> word;) {
      const std::string value = word.substr(word.find('=') + 1);
      if (word.starts_with("timeline=")) {
        record.timeline = parse_reported(value);
      } else if (word.starts_with("until=")) {
        record.until = parse_lsn(value);
      } else {
        record.receipts.insert(std::to_string(parse_reported(word)));
      }
    }
  } catch (const source::Error&) {
    return {};
  }
  return record;
}

std::string Record::text() const {
  std::string comment(kHeading);
  for (const std::string& receipt : receipts) comment += " " + receipt;
  if (timeline) comment += " timeline=" + std::to_string(*timeline);
  if (until) comment += " until=" + format_lsn(*until);
  return comment;
}

}  // namespace leasehold::follow::postgres
