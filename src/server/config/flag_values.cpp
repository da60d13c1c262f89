#include "server/config/flag_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "base/address.h"
#include "base/parse.h"

namespace leasehold::server {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes a prefix such as `tag[NAME]:`, and returns the name.
std::optional<std::string_view> take_named(std::string_view& text, std::string_view opening,
                                           std::string_view closing) {
  const std::size_t end = text.find(closing, opening.size());
  if (!text.starts_with(opening) || end == std::string_view::npos) return std::nullopt;
  const std::string_view name = text.substr(opening.size(), end - opening.size());
  text.remove_prefix(end + closing.size());
  return name;
}

WireProtocol listener_protocol(std::string_view name) {
  if (name == "ascii") return WireProtocol::text;
  if (name == "binary") return WireProtocol::binary;
  if (name == "negotiating") return WireProtocol::automatic;
  if (name == "proxy") throw std::invalid_argument("the proxy is not supported");
  throw std::invalid_argument(
      fmt::format("expected ascii, binary or negotiating in proto[], not '{}'", name));
}

}  // namespace

std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string_view> split_list(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (const auto part = trim_blanks(text.substr(0, end)); !part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::uint32_t number_between(std::string_view text, std::uint32_t least, std::uint32_t most) {
  const auto number = parse_number<std::uint32_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw std::invalid_argument(
      fmt::format("expected a whole number from {} to {}, not '{}'", least, most, text));
}

std::uint16_t port_number(std::string_view text) {
  if (text == "-1") return 0;
  return static_cast<std::uint16_t>(number_between(text, 0, UINT16_MAX));
}

std::size_t memory_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::size_t count = parse_number<std::uint32_t>(text.substr(0, digits)).value_or(0);
  const auto unit_is = [&](std::string_view name) {
    return equal_ignoring_case(text.substr(digits), name);
  };
  const bool gibibytes = unit_is("g") || unit_is("gb");
  const std::size_t mebibytes = gibibytes ? count << 10 : count;
  if ((gibibytes || unit_is("") || unit_is("m") || unit_is("mb")) && mebibytes >= 1 &&
      mebibytes <= 1 << 24) {
    return mebibytes << 20;
  }
  throw std::invalid_argument(
      fmt::format("expected a number of MiB, such as 64, 512m or 8g, not '{}'", text));
}

std::size_t item_size(std::string_view text) {
  const bool kibibytes = text.ends_with('k') || text.ends_with('K');
  const bool mebibytes = text.ends_with('m') || text.ends_with('M');
  const auto count =
      parse_number<std::uint32_t>(text.substr(0, text.size() - (kibibytes || mebibytes ? 1 : 0)));
  const std::size_t bytes = std::size_t{count.value_or(0)} << (mebibytes ? 20 : kibibytes ? 10 : 0);
  if (bytes >= 1024 && bytes <= std::size_t{1} << 30) return bytes;
  throw std::invalid_argument(fmt::format("expected a size from 1k to 1024m, not '{}'", text));
}

unsigned permission_bits(std::string_view octal) {
  unsigned bits = 0;
  const auto [stop, error] = std::from_chars(octal.begin(), octal.end(), bits, 8);
  if (error == std::errc{} && stop == octal.end() && bits <= 0777) return bits;
  throw std::invalid_argument(fmt::format("expected an octal mode such as 0770, not '{}'", octal));
}

std::string absolute_path(std::string_view text) {
  if (text.empty()) throw std::invalid_argument("expected the name of a file");
  return std::filesystem::absolute(text);
}

ListenAddress listen_address(std::string_view text, std::uint16_t default_port) {
  std::string_view host = text;
  ListenAddress address{.port = default_port};
  address.tls = take_prefix(host, "notls:")  ? ListenTls::none
                : take_prefix(host, "btls:") ? ListenTls::basic
                : take_prefix(host, "mtls:") ? ListenTls::mutual
                                             : ListenTls::standard;
  if (const auto name = take_named(host, "proto[", "]:"))
    address.protocol = listener_protocol(*name);
  if (!take_named(host, "tag[", "]:")) take_named(host, "tag_", "_:");
  const auto parts = split_address(host);
  if (!parts) {
    throw std::invalid_argument(
        fmt::format("expected HOST, HOST:PORT or [IPV6]:PORT, not '{}'", text));
  }
  if (parts->port) address.port = port_number(*parts->port);
  address.host = parts->host == "*" ? "" : parts->host;
  return address;
}

}  // namespace leasehold::server
