#include "server/config/options.h"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "base/parse.h"
#include "server/config/extended_options.h"
#include "server/config/flag_values.h"

namespace leasehold::server {
namespace {

// So that probes and scrapes are answered when clients have taken every other descriptor.
constexpr std::size_t kSpareForAdminPort = 4;

// Options, with the parts that only make sense once every flag has been read.
struct OptionsDraft : Options {
  std::optional<std::uint16_t> port;
  std::optional<std::uint16_t> redis_port;
  std::vector<std::string> hosts;
  bool tls_enabled = false;
  TlsSettings tls;
  bool admin_host_given = false;
  LogFormat log_format = LogFormat::text;
};

struct Flag {
  char letter;        // Or zero.
  const char* name;   // Or null.
  const char* value;  // What --help calls the value; null for a switch.
  std::string help;   // Empty: not listed.
  std::function<void(std::string_view value)> apply;  // Empty: accepted, but means nothing here.

  [[nodiscard]] std::string spelling() const {
    return letter != 0 ? std::string{'-', letter} : std::string{"--"} + name;
  }
};

struct FlagGroup {
  const char* title;
  std::vector<Flag> flags;
};

template <typename Choice>
Choice one_of(std::string_view text,
              std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  std::string names;
  for (const auto& [name, choice] : choices) {
    if (equal_ignoring_case(text, name)) return choice;
    names += fmt::format("{}, ", name);
  }
  throw std::invalid_argument(fmt::format("expected one of {}not '{}'", names, text));
}

template <typename Target>
std::function<void(std::string_view)> sets(Target& target, Target value) {
  return [&target, value](std::string_view) { target = value; };
}

template <typename Target, typename Parse>
std::function<void(std::string_view)> reads(Target& target, Parse parse) {
  return [&target, parse](std::string_view text) { target = parse(text); };
}

auto up_to(std::uint32_t most) {
  return [most](std::string_view text) { return number_between(text, 1, most); };
}

FlagGroup listening_flags(OptionsDraft& draft) {
  Settings& settings = draft.settings;
  return {
      "Listening",
      {{'p', "port", "PORT", "TCP port, or 0 or -1 for any free one (11211)",
        reads(draft.port, port_number)},
       {0, "redis-port", "PORT", "also speak the Redis protocol, on this port of the same hosts",
        reads(draft.redis_port, port_number)},
       {'l', "listen", "HOST[:PORT]",
        "addresses, by commas or repeated; * is all (127.0.0.1).\n"
        "Each may follow notls:, btls: or mtls:, and proto[NAME]:",
        [&](std::string_view text) {
          std::string list{text};
          std::ranges::replace(list, ';', ',');
          const auto hosts = split_list(list, ',');
          if (hosts.empty()) throw std::invalid_argument("expected an address");
          draft.hosts.insert(draft.hosts.end(), hosts.begin(), hosts.end());
        }},
       {'s', "unix-socket", "FILE", "listen on a Unix socket instead of TCP",
        reads(settings.unix_path, absolute_path)},
       {'a', "unix-mask", "MODE", "that socket's permissions (0700)",
        reads(settings.unix_mask, permission_bits)},
       {'c', "conn-limit", "N", "most connections at once (1024)",
        reads(settings.max_connections, up_to(1 << 24))},
       {'b', "listen-backlog", "N", "connections waiting to be accepted (1024)",
        [&](std::string_view text) {
          settings.backlog = static_cast<int>(up_to(INT32_MAX)(text));
        }},
       {'B', "protocol", "NAME", "auto, ascii or binary (auto)",
        [&](std::string_view name) {
          using enum WireProtocol;
          settings.protocol = one_of<WireProtocol>(
              name, {{"auto", automatic}, {"ascii", text}, {"binary", binary}});
        }},
       {'t', "threads", "N", "worker threads (4)", reads(settings.threads, up_to(256))},
       {0, "io", "NAME", "uring, epoll, or auto: uring where the kernel allows it (auto)",
        [&](std::string_view text) {
          using enum IoBackend;
          settings.io =
              one_of<IoBackend>(text, {{"auto", automatic}, {"uring", uring}, {"epoll", epoll}});
        }}}};
}

FlagGroup memory_flags(OptionsDraft& draft) {
  return {"Memory",
          {{'m', "memory-limit", "MIB", "for items, index and leases together (64)",
            reads(draft.settings.memory_bytes, memory_size)},
           {'I', "max-item-size", "SIZE", "largest item, 1k to 1024m and at most half of -m (1m)",
            reads(draft.settings.max_item_bytes, item_size)},
           {'M', "disable-evictions", nullptr, "when full, refuse writes instead of evicting",
            sets(draft.evict, false)},
           {'k', "lock-memory", nullptr, "keep items out of swap", sets(draft.lock_memory, true)}}};
}

// An idle worker sleeps for 100 ms, and a busy machine wakes it late.
Duration stall_time(std::string_view text) {
  const Duration time = time_span(text);
  if (time != Duration::zero() && time < Duration{250}) {
    throw std::invalid_argument("must be at least 250ms, or 0s for never");
  }
  return time;
}

FlagGroup policy_flags(OptionsDraft& draft) {
  FlagGroup group{"Leases and the guard (a TIME is like 250ms, 5s or 2m)"};
  for (const PolicySetting& setting : kPolicySettings) {
    group.flags.push_back(
        {0, setting.name, setting.duration == nullptr ? "MODE" : "TIME",
         fmt::format("{} ({})", setting.help, setting.get({})),
         [&](std::string_view text) { add_change(draft.policy, setting, text); }});
  }
  group.flags.push_back({0, "config", "FILE", "these settings by key prefix or pattern, in TOML",
                         reads(draft.policy_file, absolute_path)});
  group.flags.push_back({0, "watch-config", nullptr, "reload that file whenever it changes",
                         sets(draft.watch_policy_file, true)});
  group.flags.push_back({0, "flush-after-stall", "TIME",
                         "flush everything after being frozen this long (never)",
                         reads(draft.flush_after_stall, stall_time)});
  return group;
}

FlagGroup access_flags(OptionsDraft& draft) {
  return {"Access",
          {{'Y', "auth-file", "FILE", "require a login, from lines of user:password",
            reads(draft.auth_file, absolute_path)},
           {'S', "enable-sasl", nullptr, "the same, from -Y or $MEMCACHED_SASL_PWDB",
            sets(draft.sasl, true)},
           {'Z', "enable-ssl", nullptr, "TLS, with -o ssl_chain_cert=FILE,ssl_key=FILE",
            sets(draft.tls_enabled, true)},
           {'F', "disable-flush-all", nullptr, "refuse flush_all, FLUSHDB and FLUSHALL",
            sets(draft.settings.flush_enabled, false)},
           {'X', "disable-dumping", nullptr, "refuse to list keys",
            sets(draft.settings.dump_enabled, false)},
           {'o', "extended", "LIST",
            "idle_timeout=SECONDS, ssl_chain_cert=FILE, ssl_key=FILE,\n"
            "ssl_ca_cert=FILE, ssl_verify_mode=0..3, ssl_ciphers=LIST,\nssl_min_version=2|3",
            [&](std::string_view list) { apply_extended_options(list, draft, draft.tls); }}}};
}

FlagGroup process_flags(OptionsDraft& draft) {
  return {
      "Running",
      {{0, "admin-port", "PORT", "serve the dashboard, /metrics, /healthz and /readyz",
        reads(draft.admin_port, port_number)},
       {0, "admin-listen", "HOST", "the address for that (127.0.0.1)",
        [&](std::string_view host) {
          const ListenAddress address = listen_address(host, 0);
          if (address.port != 0 || address.tls != ListenTls::standard || address.protocol) {
            throw std::invalid_argument("expected a host alone: the port goes in --admin-port");
          }
          draft.admin_host = address.host.empty() ? "0.0.0.0" : address.host;
          draft.admin_host_given = true;
        }},
       {'d', "daemon", nullptr, "go to the background once serving", sets(draft.daemon, true)},
       {'P', "pidfile", "FILE", "write the process id there", reads(draft.pid_file, absolute_path)},
       {'u', "user", "USER", "if started as root, run as this user",
        reads(draft.user, trim_blanks)},
       {'r', "enable-coredumps", nullptr, "raise the limit on core files",
        sets(draft.core_dumps, true)},
       {'v', "verbose", nullptr, "log more, and with -d keep logging",
        [&](std::string_view) { ++draft.settings.verbosity; }},
       {0, "log-format", "NAME", "text, or json for one object a line (text)",
        [&](std::string_view name) {
          using enum LogFormat;
          draft.log_format = one_of<LogFormat>(name, {{"text", text}, {"json", json}});
        }},
       {'V', "version", nullptr, "print the version", sets(draft.action, Options::Action::version)},
       {'h', "help", nullptr, "print this", sets(draft.action, Options::Action::help)}}};
}

FlagGroup memcached_only_flags() {
  return {nullptr,
          {{'U', "udp-port", "PORT", "",
            [](std::string_view port) {
              if (port == "-1" || port_number(port) != 0)
                throw std::invalid_argument("UDP is not supported");
            }},
           {'e', "memory-file", "FILE", "",
            [](std::string_view) {
              throw std::invalid_argument("a memory file is not supported: every start is empty");
            }},
           {'A', "enable-shutdown", nullptr, "",
            [](std::string_view) {
              throw std::invalid_argument("the shutdown command is not supported: send SIGTERM");
            }},
           {'f', "slab-growth-factor", "N"},
           {'n', "slab-min-size", "N"},
           {'R', "max-reqs-per-event", "N"},
           {'N', "napi_ids", "N"},
           {'N', "napi-ids", "N"},
           {'D', nullptr, "CHARACTER"},
           {'L', "enable-largepages"},
           {'C', "disable-cas"},
           {'W', "disable-watch"}}};
}

std::vector<FlagGroup> flag_groups(OptionsDraft& draft) {
  return {listening_flags(draft), memory_flags(draft),  policy_flags(draft),
          access_flags(draft),    process_flags(draft), memcached_only_flags()};
}

// getopt_long, as in memcached, so that `-vv`, `-m64` and shortened long names mean the same.
// Reads on past a bad flag, and returns what was wrong with each.
std::vector<std::string> read_flags(std::span<char*> arguments, OptionsDraft& draft) {
  constexpr int kFirstLongCode = 256;
  std::vector<Flag> flags;
  for (const FlagGroup& group : flag_groups(draft)) {
    flags.insert(flags.end(), group.flags.begin(), group.flags.end());
  }
  std::string letters = ":";
  std::vector<option> names;
  for (int code = kFirstLongCode; const Flag& flag : flags) {
    const bool has_value = flag.value != nullptr;
    if (flag.letter != 0) letters += fmt::format("{}{}", flag.letter, has_value ? ":" : "");
    if (flag.name != nullptr) {
      names.push_back({flag.name, has_value ? required_argument : no_argument, nullptr, code});
    }
    ++code;
  }
  names.emplace_back();

  const int count = static_cast<int>(arguments.size());
  std::vector<std::string> faults;
  optind = 0;
  for (int code = 0; (code = getopt_long(count, arguments.data(), letters.c_str(), names.data(),
                                         nullptr)) != -1;) {
    if (code == '?' || code == ':') {
      const bool is_letter = optopt != 0 && optopt < kFirstLongCode;
      faults.push_back(fmt::format(
          "{} {}; see --help",
          is_letter ? std::string{'-', static_cast<char>(optopt)} : arguments[optind - 1],
          code == ':' ? "needs a value" : "is not an option"));
      continue;
    }
    const bool is_long = code >= kFirstLongCode;
    const Flag& flag =
        is_long ? flags[code - kFirstLongCode] : *std::ranges::find(flags, code, &Flag::letter);
    if (!flag.apply) {
      draft.ignored.push_back(flag.spelling());
      continue;
    }
    try {
      // Helm charts pass "-m 8192" as one argument, which leaves a blank before the value.
      flag.apply(trim_blanks(optarg == nullptr ? "" : optarg));
    } catch (const std::exception& error) {
      faults.push_back(fmt::format(
          "{}: {}", is_long ? std::string{"--"} + flag.name : flag.spelling(), error.what()));
    }
  }
  if (optind < count) {
    faults.push_back(fmt::format("unexpected '{}'; see --help", arguments[optind]));
  }
  return faults;
}

// One for each host. A host that is listed twice gets the stricter of its TLS settings.
std::vector<ListenAddress> redis_addresses(const std::vector<ListenAddress>& addresses,
                                           std::uint16_t port) {
  std::vector<ListenAddress> chosen;
  for (const ListenAddress& address : addresses) {
    const auto same = std::ranges::find(chosen, address.host, &ListenAddress::host);
    if (same == chosen.end()) {
      chosen.push_back({address.host, port, address.tls, WireProtocol::redis});
    } else {
      same->tls = std::max(same->tls, address.tls);
    }
  }
  return chosen;
}

void settle_addresses(OptionsDraft& draft) {
  if (!draft.settings.unix_path.empty()) {
    if (draft.redis_port) throw std::runtime_error("--redis-port needs TCP, which -s turns off");
    if (draft.port || !draft.hosts.empty()) draft.ignored.emplace_back("-l and -p beside -s");
    return;
  }
  // Container images and their charts start `memcached` and count on its default.
  if (draft.hosts.empty()) draft.hosts.emplace_back(draft.named_memcached ? "*" : "127.0.0.1");
  try {
    for (const std::string& host : draft.hosts) {
      draft.settings.addresses.push_back(
          listen_address(host, draft.port.value_or(ListenAddress{}.port)));
    }
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(fmt::format("-l: {}", error.what()));
  }
  if (draft.redis_port)
    draft.settings.redis_addresses = redis_addresses(draft.settings.addresses, *draft.redis_port);
  if (const char* const file = std::getenv("MEMCACHED_PORT_FILENAME")) draft.port_file = file;
}

void settle_access(OptionsDraft& draft) {
  if (draft.sasl && draft.auth_file.empty()) {
    const char* const passwords = std::getenv("MEMCACHED_SASL_PWDB");
    if (passwords == nullptr || *passwords == '\0') {
      throw std::runtime_error(
          "-S: a Cyrus sasldb is not supported: name a file of user:password lines with -Y or in "
          "MEMCACHED_SASL_PWDB");
    }
    draft.auth_file = absolute_path(passwords);
  }
  const TlsSettings& tls = draft.tls;
  const bool verifies = tls.client_certificates != ClientCertificates::ignore;
  if (!draft.tls_enabled) {
    for (const ListenAddress& address : draft.settings.addresses) {
      if (address.tls == ListenTls::basic || address.tls == ListenTls::mutual) {
        throw std::runtime_error("-l: btls: and mtls: need -Z");
      }
    }
    if (!tls.certificate_chain.empty() || verifies) {
      throw std::runtime_error("-o ssl_* would leave connections unencrypted without -Z");
    }
    return;
  }
  if (tls.certificate_chain.empty()) throw std::runtime_error("-Z needs -o ssl_chain_cert=FILE");
  if (verifies && tls.authorities.empty()) {
    throw std::runtime_error("-o ssl_verify_mode needs -o ssl_ca_cert=FILE");
  }
  draft.settings.tls = tls;
}

void require_file_to_watch(const std::string& path) {
  if (path.empty()) throw std::runtime_error("--watch-config needs --config");
  if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {
    throw std::runtime_error(fmt::format("--watch-config: {} is not a regular file", path));
  }
}

}  // namespace

Options parse_options(std::span<char*> arguments) {
  OptionsDraft draft;
  draft.named_memcached = std::filesystem::path{arguments.front()}.filename() == "memcached";
  if (const auto faults = read_flags(arguments, draft); !faults.empty()) {
    throw std::runtime_error(faults.front());
  }
  if (draft.action != Options::Action::serve) return static_cast<const Options&>(draft);
  settle_addresses(draft);
  settle_access(draft);
  if (const Settings& sizes = draft.settings; sizes.max_item_bytes > sizes.memory_bytes / 2) {
    throw std::runtime_error(
        fmt::format("-m {} is less than twice the largest item: raise it, or lower -I",
                    sizes.memory_bytes >> 20));
  }
  if (draft.admin_host_given && !draft.admin_port) {
    throw std::runtime_error("--admin-listen needs --admin-port");
  }
  if (draft.admin_port) draft.settings.spare_descriptors = kSpareForAdminPort;
  if (draft.watch_policy_file) require_file_to_watch(draft.policy_file);
  return static_cast<const Options&>(draft);
}

LogFormat log_format_in(std::vector<char*> arguments) {
  OptionsDraft draft;
  read_flags(arguments, draft);
  return draft.log_format;
}

std::string options_help() {
  std::string help =
      "Usage: leasehold-server [OPTION]...\n"
      "A cache for memcached and Redis clients, whose leases stop stale sets and thundering "
      "herds.\n";
  OptionsDraft unused;
  for (const FlagGroup& group : flag_groups(unused)) {
    if (group.title == nullptr) continue;
    help += fmt::format("\n{}\n", group.title);
    for (const Flag& flag : group.flags) {
      std::string left = fmt::format("{:4}--{} {}", flag.letter != 0 ? flag.spelling() + "," : "",
                                     flag.name, flag.value != nullptr ? flag.value : "");
      for (const std::string_view line : split_list(flag.help, '\n')) {
        help += fmt::format("  {:31}{}\n", std::exchange(left, ""), line);
      }
    }
  }
  return help +
         "\nmemcached's tuning options are accepted and ignored; UDP, extstore, a memory file and\n"
         "the proxy are refused. SIGHUP reloads --config, the logins and the certificates.\n";
}

}  // namespace leasehold::server
