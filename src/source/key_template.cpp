#include "source/key_template.h"

#include <stdexcept>

#include "base/key_spelling.h"

namespace leasehold::source {
namespace {

std::string_view without_margins(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) + 1 - first);
}

}  // namespace

Definition split_definition(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {without_margins(text), std::nullopt};
  return {without_margins(text.substr(0, equals)), without_margins(text.substr(equals + 1))};
}

KeyTemplate::KeyTemplate(std::string_view text) : text_(text) {
  if (text.empty()) refuse("is empty");
  while (!text.empty()) {
    if (text.starts_with("{{") || text.starts_with("}}")) {
      fixed_.back() += text.front();
      text.remove_prefix(2);
    } else if (text.front() == '{') {
      const std::size_t end = text.find_first_of("{}", 1);
      if (end == std::string_view::npos || text[end] != '}') refuse("has a { that is not closed");
      add_part(text.substr(1, end - 1));
      text.remove_prefix(end + 1);
    } else {
      if (text.front() == '}') refuse("has a } that was not opened");
      fixed_.back() += text.front();
      text.remove_prefix(1);
    }
  }
  if (fixed_bytes() > kMaxMemcachedKeyBytes) refuse("is longer than any key");
}

void KeyTemplate::add_part(std::string_view name) {
  if (name.empty()) refuse("has a part without a name");
  if (!names_.empty() && fixed_.back().empty()) refuse("needs fixed text between its parts");
  names_.emplace_back(name);
  fixed_.emplace_back();
}

void KeyTemplate::refuse(const std::string& fault) const {
  throw std::invalid_argument("the key template '" + text_ + "' " + fault);
}

std::size_t KeyTemplate::fixed_bytes() const {
  std::size_t bytes = 0;
  for (const std::string& piece : fixed_) bytes += piece.size();
  return bytes;
}

std::string KeyTemplate::render(std::span<const std::string_view> parts) const {
  std::string key = prefix();
  for (std::size_t i = 0; i < names_.size(); ++i) key.append(parts[i]).append(fixed_[i + 1]);
  return key;
}

std::optional<std::vector<std::string>> KeyTemplate::match(std::string_view key) const {
  if (!key.starts_with(prefix())) return std::nullopt;
  key.remove_prefix(prefix().size());
  std::vector<std::string> parts;
  for (std::size_t i = 1; i < fixed_.size(); ++i) {
    const std::size_t end = i == names_.size() ? key.rfind(fixed_[i]) : key.find(fixed_[i]);
    if (end == std::string_view::npos) return std::nullopt;
    parts.emplace_back(key.substr(0, end));
    key.remove_prefix(end + fixed_[i].size());
  }
  if (!key.empty()) return std::nullopt;
  return parts;
}

}  // namespace leasehold::source
