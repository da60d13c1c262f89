#include "settings_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace leasehold::cli {
namespace {

[[noreturn]] void refuse_line(const std::string& path, const toml::source_region& where,
                              const std::string& fault) {
  throw std::runtime_error(path + ", line " + std::to_string(where.begin.line) + ": " + fault);
}

toml::table read_toml(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  if (std::filesystem::is_directory(path)) throw std::runtime_error(path + " is a folder");
  const std::string text{std::istreambuf_iterator<char>(file), {}};
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw std::runtime_error(path + " is UTF-16: save it as UTF-8");
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    // What the parser saw may be part of a password.
    const std::string_view fault = error.description();
    refuse_line(path, error.source(), std::string(fault.substr(0, fault.find(", saw"))));
  }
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

}  // namespace

void apply_settings_file(CLI::App& app, const std::string& path) {
  for (const auto& [key, value] : read_toml(path)) {
    const std::string name = option_name(key.str());
    CLI::Option* const option = app.get_option_no_throw(name);
    if (!option || !option->get_configurable()) {
      refuse_line(path, key.source(),
                  "'" + std::string(key.str()) + "' is not a setting of " + app.get_name());
    }
    try {
      if (option->count() == 0) set_option(*option, value);
    } catch (const std::exception& error) {
      refuse_line(path, value.source(), error.what());
    }
  }
}

}  // namespace leasehold::cli
