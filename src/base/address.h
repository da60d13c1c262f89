#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

namespace leasehold {

struct HostAndPort {
  std::string_view host;  // Without brackets.
  std::optional<std::string_view> port;
};

// Splits `HOST`, `HOST:PORT`, `IPV6`, `[IPV6]` or `[IPV6]:PORT`. Nothing if the host is empty or
// the brackets are misplaced.
[[nodiscard]] inline std::optional<HostAndPort> split_address(std::string_view text) {
  HostAndPort parts{text};
  if (std::ranges::count(text, ':') == 1 || text.find("]:") != std::string_view::npos) {
    const std::size_t colon = text.rfind(':');
    parts = {text.substr(0, colon), text.substr(colon + 1)};
  }
  std::string_view& host = parts.host;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("[]") != std::string_view::npos) return std::nullopt;
  return parts;
}

}  // namespace leasehold
