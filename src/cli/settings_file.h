#pragma once

#include <string>

#include "command.h"

namespace leasehold::cli {

// Sets each option of a parsed command that was not given otherwise from a TOML file, whose keys
// are the options' long names. Throws std::runtime_error, naming the line.
void apply_settings_file(CLI::App& app, const std::string& path);

}  // namespace leasehold::cli
