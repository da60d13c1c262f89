#include "cache_commands.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <iterator>

#include "base/key_spelling.h"
#include "base/parse.h"
#include "leasehold/client.h"
#include "servers.h"

namespace leasehold::cli {
namespace {

class GetCommand final : public Command {
 public:
  explicit GetCommand(CLI::App& app) {
    app.add_option("key", key_, "The key to read")->required();
    app.add_flag("--raw", raw_, "Print the value's bytes alone, with no newline after them");
    add_server_options(app, options_);
    app.footer(
        "Looks on every server, and takes no lease. Exits with 1 when no current value is cached.");
  }

  Exit run() override {
    const std::optional<client::Entry> entry = find();
    if (!entry || !entry->value) {
      std::cerr << "leasehold: " << key_
                << (entry ? " is cached as \"no such row\"\n" : " is not cached\n");
      return Exit::negative;
    }
    std::cout << *entry->value << (raw_ ? "" : "\n");
    return Exit::ok;
  }

 private:
  // Of copies that differ, the one that the library would read, or else the first.
  std::optional<client::Entry> find() const {
    const client::Client fleet{options_};
    const std::vector<std::string>& servers = fleet.servers();
    std::vector<std::optional<client::Entry>> copies(servers.size());
    const std::string failures = on_each_server(
        fleet, [&](client::Client& server, std::size_t i) { copies[i] = server.find(key_); });

    auto chosen =
        copies.begin() + (std::ranges::find(servers, fleet.server_for(key_)) - servers.begin());
    if (!*chosen) chosen = std::ranges::find_if(copies, &std::optional<client::Entry>::has_value);
    if (chosen == copies.end()) {
      if (!failures.empty()) throw std::runtime_error(failures);
      return std::nullopt;
    }
    if (!failures.empty()) std::cerr << "leasehold: warning: " << failures << '\n';
    for (std::size_t i = 0; i < copies.size(); ++i) {
      if (!copies[i] || copies[i]->value == (*chosen)->value) continue;
      std::cerr << "leasehold: warning: this is the value on " << servers[chosen - copies.begin()]
                << ", and " << servers[i] << " has another\n";
    }
    return *chosen;
  }

  client::Options options_;
  std::string key_;
  bool raw_ = false;
};

class SetCommand final : public Command {
 public:
  explicit SetCommand(CLI::App& app) {
    app.add_option("key", key_, "The key to write")->required();
    given_ = app.add_option("value", value_, "Its value; without one, standard input is read");
    add_duration(app, "--ttl", ttl_, "Expire after this long; 0s is never");
    add_server_options(app, options_);
    app.footer("Takes no lease, so nothing stops it from storing an outdated value.");
  }

  Exit run() override {
    client::Client cache{options_};
    if (given_->empty()) {
      if (isatty(STDIN_FILENO) != 0) std::cerr << "Type the value, then Ctrl-D.\n";
      value_.assign(std::istreambuf_iterator<char>(std::cin), {});
    }
    run_detecting_proxy(cache,
                        [&] { cache.set(key_, value_, std::chrono::ceil<client::Seconds>(ttl_)); });
    return Exit::ok;
  }

 private:
  client::Options options_;
  std::string key_;
  std::string value_;
  const CLI::Option* given_;
  Duration ttl_{0};
};

class InvalidateCommand final : public Command {
 public:
  explicit InvalidateCommand(CLI::App& app) {
    app.add_option("keys", keys_, "The keys to invalidate");
    app.add_option("--prefix", prefixes_, "Invalidate every key that begins with this")
        ->allow_extra_args(false);
    // CLI11 would wrap a negative number around, and read a leading zero as octal.
    const auto read_version = [this](const std::string& text) {
      how_.version = parse_number<std::uint64_t>(text);
      if (!how_.version) {
        throw CLI::ValidationError("--version", "'" + text + "' is not a number from 0 to 2^64-1");
      }
    };
    app.add_option_function<std::string>("--version", read_version,
                                         "Refuse later fills of a lower version, or of none")
        ->type_name("NUMBER");
    add_duration(app, "--embargo", how_.embargo, "Loads that begin within this time store nothing");
    add_placement(app, placement_);
    add_server_options(app, options_);
    app.footer("Succeeds once every server has acknowledged, whether or not a value was cached.");
  }

  Exit run() override {
    if (keys_.empty() && prefixes_.empty()) {
      throw std::invalid_argument("name a key to invalidate, or give --prefix");
    }
    turn_unsendable_keys_into_prefixes();
    // An ordinary delete is an invalidation too, and Redis has no other.
    if (prefixes_.empty() && !how_.version && how_.embargo == Duration::zero()) {
      options_.strategy = client::Strategy::plain;
    }
    const client::Client fleet{options_};
    const std::string failures = on_each_server(
        fleet, [&](client::Client& server, std::size_t /*index*/) { invalidate(fleet, server); });
    if (!failures.empty()) throw std::runtime_error(failures);
    return Exit::ok;
  }

 private:
  // memcached's binary protocol can store a long key with spaces, which its others cannot name.
  void turn_unsendable_keys_into_prefixes() {
    const client::Client fleet{options_};
    const auto is_unsendable = [&](const std::string& key) {
      return !key.empty() && key.size() <= kMaxMemcachedKeyBytes && !fleet.accepts_key(key);
    };
    for (const std::string& key : keys_) {
      if (is_unsendable(key)) prefixes_.emplace_back(client::covering_prefix(key));
    }
    std::erase_if(keys_, is_unsendable);
  }

  void invalidate(const client::Client& fleet, client::Client& server) const {
    std::vector<std::string> keys;
    std::ranges::copy_if(keys_, std::back_inserter(keys), [&](const std::string& key) {
      return placement_ == follow::Placement::all || fleet.server_for(key) == server.servers()[0];
    });
    server.invalidate_many(keys, how_);
    // A proxy might take a prefix for a key, and send it to one server.
    if (!prefixes_.empty()) refuse_proxy(server);
    for (const std::string& prefix : prefixes_) server.invalidate_prefix(prefix, how_);
  }

  follow::Placement placement_ = follow::Placement::all;
  client::Options options_;
  std::vector<std::string> keys_;
  std::vector<std::string> prefixes_;
  client::Invalidation how_;
};

class StatsCommand final : public Command {
 public:
  explicit StatsCommand(CLI::App& app) {
    app.add_option("group", group_, "A group of statistics, such as settings, items or conns");
    add_server_options(app, options_);
    app.footer("With several servers, each line begins with the server's address.");
  }

  Exit run() override {
    client::Client cache{options_};
    std::vector<client::ServerStats> servers;
    run_detecting_proxy(cache, [&] { servers = cache.stats(group_); });
    for (const client::ServerStats& stats : servers) {
      for (const auto& [name, value] : stats.values) {
        if (servers.size() > 1) std::cout << stats.server << ' ';
        std::cout << name << ' ' << value << '\n';
      }
    }
    return Exit::ok;
  }

 private:
  client::Options options_;
  std::string group_;
};

}  // namespace

std::unique_ptr<Command> get_command(CLI::App& app) { return std::make_unique<GetCommand>(app); }

std::unique_ptr<Command> set_command(CLI::App& app) { return std::make_unique<SetCommand>(app); }

std::unique_ptr<Command> invalidate_command(CLI::App& app) {
  return std::make_unique<InvalidateCommand>(app);
}

std::unique_ptr<Command> stats_command(CLI::App& app) {
  return std::make_unique<StatsCommand>(app);
}

}  // namespace leasehold::cli
