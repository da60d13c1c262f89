#include "settings_file.h"

#include <cctype>
#include <stdexcept>

#include "base/toml_file.h"

namespace leasehold::cli {
namespace {

[[noreturn]] void refuse_line(const toml::source_region& where, std::string_view fault) {
  throw std::runtime_error(*where.path + ", line " + std::to_string(where.begin.line) + ": " +
                           std::string{fault});
}

std::string option_name(std::string_view key) {
  std::string name = "--";
  for (const unsigned char c : key) name += c == '_' ? '-' : static_cast<char>(std::tolower(c));
  return name;
}

std::string argument_from(const toml::node& value) {
  if (value.is_string()) return *value.value<std::string>();
  if (value.is_boolean()) return *value.value<bool>() ? "true" : "false";
  if (value.is_integer()) return std::to_string(*value.value<std::int64_t>());
  if (value.is_floating_point()) return std::to_string(*value.value<double>());
  throw std::invalid_argument("expected a string, a number, true or false, or a list of them");
}

void set_option(CLI::Option& option, const toml::node& value) {
  if (const toml::array* const list = value.as_array()) {
    if (list->empty()) throw std::invalid_argument("the list is empty");
    for (const toml::node& each : *list) option.add_result(argument_from(each));
  } else {
    option.add_result(argument_from(value));
  }
  option.run_callback();
}

void apply_setting(CLI::App& app, const toml::key& key, const toml::node& value) {
  CLI::Option* const option = app.get_option_no_throw(option_name(key.str()));
  if (!option || !option->get_configurable()) {
    refuse_line(key.source(),
                "'" + std::string(key.str()) + "' is not a setting of " + app.get_name());
  }
  try {
    if (option->count() == 0) set_option(*option, value);
  } catch (const std::exception& error) {
    refuse_line(value.source(), error.what());
  }
}

}  // namespace

void apply_settings_file(CLI::App& app, const std::string& path) {
  const toml::table file = read_toml_file(path, refuse_line);
  // The log's format goes first, since it also applies to a fault in another setting.
  for (const bool format : {true, false}) {
    for (const auto& [key, value] : file) {
      if ((option_name(key.str()) == "--log-format") == format) apply_setting(app, key, value);
    }
  }
}

}  // namespace leasehold::cli
