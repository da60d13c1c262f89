#pragma once

#include <memory>

#include "command.h"

namespace leasehold::cli {

std::unique_ptr<Command> advise_command(CLI::App& app);

}  // namespace leasehold::cli
