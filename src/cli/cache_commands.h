#pragma once

#include <memory>

#include "command.h"

namespace leasehold::cli {

std::unique_ptr<Command> get_command(CLI::App& app);
std::unique_ptr<Command> set_command(CLI::App& app);
std::unique_ptr<Command> invalidate_command(CLI::App& app);
std::unique_ptr<Command> stats_command(CLI::App& app);

}  // namespace leasehold::cli
