#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/config/settings.h"

// The values of command-line flags. Each function throws std::invalid_argument, saying what it
// expected; the caller adds which flag that was.
namespace leasehold::server {

[[nodiscard]] std::string_view trim_blanks(std::string_view text);

// The trimmed parts of a list, without the empty ones.
[[nodiscard]] std::vector<std::string_view> split_list(std::string_view text, char separator);

[[nodiscard]] std::uint32_t number_between(std::string_view text, std::uint32_t least,
                                           std::uint32_t most);
[[nodiscard]] std::uint16_t port_number(std::string_view text);  // -1 is 0: any free port.

// Bytes, or with `k` or `m`, from 1k to 1024m.
[[nodiscard]] std::size_t item_size(std::string_view text);

[[nodiscard]] unsigned permission_bits(std::string_view octal);

// Absolute, so that it still names the file after a daemon has left its directory.
[[nodiscard]] std::string absolute_path(std::string_view text);

// `HOST[:PORT]`, where an IPv6 address needs brackets only before a port. The host `*` becomes the
// empty one, which is every interface. Before it may come, in this order: `notls:`, `btls:` or
// `mtls:`; `proto[NAME]:`; and `tag[NAME]:` or `tag_NAME_:`, which only memcached's proxy reads.
[[nodiscard]] ListenAddress listen_address(std::string_view text, std::uint16_t default_port);

}  // namespace leasehold::server
