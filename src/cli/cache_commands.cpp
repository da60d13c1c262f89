#include "cache_commands.h"

#include <unistd.h>

#include <iostream>
#include <iterator>

#include "leasehold/client.h"
#include "model/parse.h"

namespace leasehold::cli {
namespace {

class GetCommand final : public Command {
 public:
  explicit GetCommand(CLI::App& app) {
    app.add_option("key", key_, "The key to read")->required();
    app.add_flag("--raw", raw_, "Print the value's bytes alone, with no newline after them");
    add_server_options(app, options_);
    app.footer("Takes no lease. Exits with 1 when no current value is cached.");
  }

  Exit run() override {
    const std::optional<client::Entry> entry = client::Client{options_}.find(key_);
    if (!entry || !entry->value) {
      std::cerr << "leasehold: " << key_
                << (entry ? " is cached as \"no such row\"\n" : " is not cached\n");
      return Exit::negative;
    }
    std::cout << *entry->value << (raw_ ? "" : "\n");
    return Exit::ok;
  }

 private:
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
    cache.set(key_, value_, std::chrono::ceil<client::Seconds>(ttl_));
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
    add_server_options(app, options_);
    app.footer("Succeeds once every server has acknowledged, whether or not a value was cached.");
  }

  Exit run() override {
    if (keys_.empty() && prefixes_.empty()) {
      throw std::invalid_argument("name a key to invalidate, or give --prefix");
    }
    client::Client cache{options_};
    cache.invalidate_many(keys_, how_);
    for (const std::string& prefix : prefixes_) cache.invalidate_prefix(prefix, how_);
    return Exit::ok;
  }

 private:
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
    const std::vector<client::ServerStats> servers = client::Client{options_}.stats(group_);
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
