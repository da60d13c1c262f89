#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::source {

// A statement with $1, $2 and so on, where MySQL wants question marks. Those in strings, quoted
// names and comments are left as they are.
class Placeholders {
 public:
  // Throws Error for $0 or a question mark.
  Placeholders(std::string_view sql, bool backslash_escapes);

  // For each placeholder in turn, the index of the parameter that it stands for.
  [[nodiscard]] const std::vector<std::size_t>& parameters() const { return parameters_; }

  [[nodiscard]] std::string with_question_marks() const;

  // Likewise, but for one placeholder.
  [[nodiscard]] std::string replacing(std::size_t placeholder, std::string_view expression) const;

 private:
  std::vector<std::string> texts_{""};  // Before each placeholder, and after the last.
  std::vector<std::size_t> parameters_;
};

}  // namespace leasehold::source
