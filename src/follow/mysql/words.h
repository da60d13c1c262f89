#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "follow/mysql/schema.h"

namespace leasehold::follow::mysql {

// Walks through a statement's tokens, in lower case and without comments.
class Words {
 public:
  using Choice = std::initializer_list<std::string_view>;

  explicit Words(std::string_view text) : rest_(text) { advance(); }

  [[nodiscard]] bool at_end() const { return current_.empty(); }
  void advance();

  // Moves past the current word if it is one of these. A name in quotes is none.
  bool accept(Choice words);
  void skip_any(Choice words);

  // Moves past the next word that is one of these, or else to the end.
  bool seek(Choice words);

  // Moves past the next comma that is outside parentheses, or else to the end.
  void skip_clause();

  // Moves past a name, with or without its schema, or else past one token.
  [[nodiscard]] std::optional<TableName> take_name(const std::string& default_schema);

  [[nodiscard]] std::string take_rest();

 private:
  [[nodiscard]] std::optional<std::string> take_identifier();

  std::string_view rest_;
  std::string current_;
};

}  // namespace leasehold::follow::mysql
