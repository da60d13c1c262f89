#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::source {

// A statement as MySQL prepares it.
struct Placeholders {
  std::string sql;                      // With `?` for each of $1, $2 and so on.
  std::vector<std::size_t> parameters;  // For each `?`, the index of what it stands for.
};

// Leaves strings, quoted names and comments as they are. Throws Error for $0.
[[nodiscard]] Placeholders with_question_marks(std::string_view sql, bool backslash_escapes);

}  // namespace leasehold::source
