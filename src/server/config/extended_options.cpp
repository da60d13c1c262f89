#include "server/config/extended_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "server/config/flag_values.h"

namespace leasehold::server {
namespace {

// Tuning of slabs, LRUs, hashing and buffers that Leasehold does not have. Each may have `no_`.
constexpr std::string_view kMeaninglessOptions =
    "modern maxconns_fast hashpower hash_algorithm hashexpand tail_repair_time track_sizes "
    "slab_reassign slab_automove slab_automove_ratio slab_automove_window slab_automove_freeratio "
    "slab_sizes slab_chunk_max chunked_items inline_ascii_resp lru_crawler lru_crawler_sleep "
    "lru_crawler_tocrawl lru_maintainer hot_lru_pct warm_lru_pct hot_max_factor warm_max_factor "
    "temporary_ttl read_buf_mem_limit resp_obj_mem_limit watcher_logbuf_size worker_logbuf_size "
    "no_drop_privileges relaxed_privileges ssl_wbuf_size ssl_session_cache ssl_kernel_tls";

// Options without which the server would not do what their user expects.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kRefusedOptions{{
    {"ext_path", "extstore is not supported: items live in memory only"},
    {"proxy_", "the proxy is not supported: put memcached's proxy or another router in front"},
    {"drop_privileges", "seccomp is not supported: use -u, and systemd's SystemCallFilter"},
    {"sock_cookie_id", "marking sockets is not supported"},
}};

bool is_meaningless(std::string_view name) {
  const std::string_view positive = name.substr(name.starts_with("no_") ? 3 : 0);
  // Extstore's tuning does nothing without ext_path, which is refused.
  return name.starts_with("ext_") ||
         std::ranges::any_of(split_list(kMeaninglessOptions, ' '), [&](std::string_view known) {
           return known == name || known == positive;
         });
}

bool apply_tls_option(std::string_view name, std::string_view value, TlsSettings& tls) {
  if (name == "ssl_chain_cert") {
    tls.certificate_chain = absolute_path(value);
  } else if (name == "ssl_key") {
    tls.private_key = absolute_path(value);
  } else if (name == "ssl_ca_cert") {
    tls.authorities = absolute_path(value);
  } else if (name == "ssl_ciphers") {
    tls.ciphers = value;
  } else if (name == "ssl_verify_mode") {
    using enum ClientCertificates;
    constexpr std::array kModes{ignore, request, require, require_once};
    tls.client_certificates = kModes.at(number_between(value, 0, 3));
  } else if (name == "ssl_min_version") {
    const std::uint32_t version = number_between(value, 0, 3);
    if (version < 2) throw std::invalid_argument("TLS before 1.2 is not supported: use 2 or 3");
    tls.only_tls13 = version == 3;
  } else if (name == "ssl_keyformat") {
    if (value != "1" && value != "PEM") throw std::invalid_argument("only PEM keys are supported");
  } else {
    return false;
  }
  return true;
}

void apply_extended_option(std::string_view name, std::string_view value, Options& options,
                           TlsSettings& tls) {
  for (const auto& [refused, reason] : kRefusedOptions) {
    if (name.starts_with(refused)) throw std::invalid_argument(std::string{reason});
  }
  if (name == "idle_timeout") {
    options.settings.idle_timeout = std::chrono::seconds{number_between(value, 0, INT32_MAX)};
  } else if (is_meaningless(name)) {
    options.ignored.push_back(fmt::format("-o {}", name));
  } else if (!apply_tls_option(name, value, tls)) {
    throw std::invalid_argument("unknown option");
  }
}

}  // namespace

void apply_extended_options(std::string_view list, Options& options, TlsSettings& tls) {
  for (const std::string_view option : split_list(list, ',')) {
    const std::string_view name = option.substr(0, option.find('='));
    const std::string_view value = option.substr(std::min(name.size() + 1, option.size()));
    try {
      apply_extended_option(name, value, options, tls);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
    }
  }
}

}  // namespace leasehold::server
