#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::source {

// How cache keys name rows: fixed text around named parts, as in `order:{shop}:{id}`.
// `{{` and `}}` stand for the braces themselves.
class KeyTemplate {
 public:
  // Throws std::invalid_argument, naming the fault.
  explicit KeyTemplate(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // What every key begins with.
  [[nodiscard]] const std::string& prefix() const { return fixed_.front(); }

  // Of two templates that match a key, the one with more fixed text describes it better.
  [[nodiscard]] std::size_t fixed_bytes() const;

  // Takes one part for each name.
  [[nodiscard]] std::string render(std::span<const std::string_view> parts) const;

  // The parts that render as `key`. Each but the last ends where the text after it first appears.
  [[nodiscard]] std::optional<std::vector<std::string>> match(std::string_view key) const;

 private:
  void add_part(std::string_view name);
  [[noreturn]] void refuse(const std::string& fault) const;

  std::string text_;
  std::vector<std::string> names_;
  std::vector<std::string> fixed_{""};  // The text before each part, and after the last.
};

struct Definition {
  std::string_view subject;
  std::optional<std::string_view> meaning;  // Absent without an `=`.
};

// Splits `SUBJECT=MEANING` at the first `=`, and trims both sides.
[[nodiscard]] Definition split_definition(std::string_view text);

}  // namespace leasehold::source
