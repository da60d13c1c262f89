#pragma once

#include <memory>
#include <string>

#include "source/database.h"

namespace leasehold::source {

[[nodiscard]] std::unique_ptr<Database> open_sqlite(const std::string& path,
                                                    const Options& options);

}  // namespace leasehold::source
