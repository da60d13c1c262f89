#pragma once

#include <toml++/toml.h>

#include <string>
#include <string_view>

#include "base/text_file.h"

namespace leasehold {

// Throws std::runtime_error if the file cannot be read. If it is not TOML, calls
// reject(toml::source_region, cause), which must throw.
template <class Reject>
[[nodiscard]] toml::table read_toml_file(const std::string& path, Reject reject) {
  try {
    return toml::parse(read_text_file(path), std::string_view{path});
  } catch (const toml::parse_error& error) {
    // What the parser saw may be part of a password.
    const std::string_view cause = error.description();
    reject(error.source(), cause.substr(0, cause.find(", saw")));
    throw;
  }
}

}  // namespace leasehold
