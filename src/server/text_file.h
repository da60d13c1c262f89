#pragma once

#include <string>

namespace leasehold::server {

// A small file of settings, without its byte order mark. Throws std::runtime_error naming the path.
[[nodiscard]] std::string read_text_file(const std::string& path);

}  // namespace leasehold::server
