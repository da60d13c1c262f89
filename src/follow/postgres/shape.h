#pragma once

#include <set>
#include <string>

namespace leasehold::follow::postgres {

// A fingerprint of a rule's tables. If it changes, rows may have changed without being streamed.
struct Shape {
  static constexpr char kPublicationMark = '\1';

  // Changes when a table is rewritten, replaced, altered or unpublished, or a partition comes or
  // goes. It has the mark wherever a receipt of format 1 has `publication`.
  std::string tables;
  std::string publication;       // Changes with the publication's options.
  std::set<std::string> labels;  // Of the enums in its columns.
  std::string date_style;        // Empty if it is ISO, or the key has no date.
  std::string unseen_writes;     // Counts of the writes to its tables that are not streamed.
};

}  // namespace leasehold::follow::postgres
