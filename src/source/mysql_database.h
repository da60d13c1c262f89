#pragma once

#include <memory>
#include <string>

#include "source/database.h"

namespace leasehold::source {

[[nodiscard]] std::unique_ptr<Database> open_mysql(const std::string& url, const Options& options);

}  // namespace leasehold::source
