#include <stdexcept>

#include "client/connections/crawler.h"
#include "client/connections/meta.h"
#include "client/connections/protocol.h"

namespace leasehold::client {
namespace {

MetaRequest to_meta(const Step& step) {
  const auto read = [&] { return MetaRequest{"mg", step.key}.flags("v f c"); };
  const auto write = [&] { return MetaRequest{step.key, step.cell, step.ttl}; };
  switch (step.verb) {
    case Verb::get:
      return read();
    case Verb::peek:
      return read().flags("u");
    case Verb::set:
      return write();
    case Verb::add:
      return write().flags("ME c");
    case Verb::swap:
      return write().compare(step.stamp);
    case Verb::remove:
      return {"md", step.key};
    case Verb::remove_if:
      return MetaRequest{"md", step.key}.compare(step.stamp);
  }
  throw std::logic_error{"unknown verb"};
}

class Memcached final : public Protocol {
 public:
  // The login is a `set` that has already expired, so that a server which asks for no login does
  // not keep the password.
  void log_in(Connection& connection, const Options& options) const override {
    const std::string secret = options.user + ' ' + options.password;
    connection.send("set leasehold-login 0 -1 " + std::to_string(secret.size()) + "\r\n" + secret +
                    "\r\n");
    const std::string_view line = connection.read_line();
    if (line.starts_with('-')) throw_unexpected(connection, "-");  // Redis quotes what it got.
    if (line != "STORED") throw_unexpected(connection, line);
  }

  void ping(Connection& connection) const override {
    connection.send("version\r\n");
    const std::string_view line = connection.read_line();
    if (!line.starts_with("VERSION")) throw_unexpected(connection, line);
  }

  StatList stats(Connection& connection, std::string_view group) const override {
    connection.send("stats " + std::string{group} + "\r\n");
    StatList values;
    for (auto line = connection.read_line(); line != "END" && line != "RESET";
         line = connection.read_line()) {
      if (!line.starts_with("STAT ")) throw_unexpected(connection, line);
      line.remove_prefix(5);
      const std::string_view name = take_word(line);
      values.emplace_back(name, line);
    }
    return values;
  }

  std::vector<Outcome> run(Connection& connection, std::span<const Step> steps) const override {
    std::vector<MetaRequest> requests;
    requests.reserve(steps.size());
    for (const Step& step : steps) requests.push_back(to_meta(step));
    std::vector<Outcome> outcomes;
    for (MetaReply& reply : exchange_meta(connection, requests)) {
      const bool done = reply.is_value();
      const Step& step = steps[outcomes.size()];
      if (!done && step.verb == Verb::swap && step.stamp == kNoCas)
        throw_without_cas(connection.address());
      outcomes.push_back({done, std::move(reply.cell), std::move(reply.cas)});
    }
    return outcomes;
  }

  void list_keys(Connection& connection, std::string_view prefix,
                 const KeyVisitor& visit) const override {
    crawl_all(connection, prefix, visit);
  }

  std::size_t sample_keys(Connection& connection, std::size_t count, std::string_view prefix,
                          const KeyVisitor& visit) const override {
    return crawl_sample(connection, count, prefix, visit);
  }
};

}  // namespace

std::unique_ptr<Protocol> make_memcached_protocol() { return std::make_unique<Memcached>(); }

}  // namespace leasehold::client
