// Commands about the connection itself.

#include <algorithm>
#include <utility>

#include "protocol/redis/call.h"

namespace leasehold::redis {
namespace {

constexpr std::string_view kDefaultUser = "default";

void echo(Call& call) {
  if (call.execution.reserve_reply(call.word(1).size())) call.reply().bulk(call.word(1));
}

void ping(Call& call) {
  if (call.words().size() > 2) throw wrong_arity(call.command.name);
  call.words().size() == 2 ? echo(call) : call.reply().status("PONG");
}

void quit(Call& call) {
  call.reply().ok();
  call.execution.progress = {Progress::State::closing};
}

// The first lines of an HTTP request, whose body a web page may have chosen.
void refuse_http(Call& call) { call.execution.progress = {Progress::State::closing}; }

void select_database(Call& call) {
  const std::int64_t number = call.integer(1);
  if (!std::in_range<std::int32_t>(number)) {
    throw CommandError{"ERR value is out of range, value must between -2147483648 and 2147483647"};
  }
  if (number < 0 || number >= kDatabases) throw CommandError{"ERR DB index is out of range"};
  call.client().profile.database.set(static_cast<Database>(number));
  call.reply().ok();
}

void log_in(const Call& call, std::string_view user, std::string_view password) {
  const auto& check = call.host().hooks.login;
  Statistics& statistics = call.execution.turn.statistics;
  statistics.logins.add();
  if (check ? !check(user, password) : user != kDefaultUser) {
    statistics.refused_logins.add();
    throw CommandError{"WRONGPASS invalid username-password pair or user is disabled."};
  }
  call.client().logged_in = true;
  call.client().profile.set(&Labels::user, user);
}

void auth(Call& call) {
  if (call.words().size() > 3) throw CommandError{kSyntaxError};
  const bool names_user = call.words().size() == 3;
  if (!names_user && !call.host().hooks.login) {
    throw CommandError{
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?"};
  }
  log_in(call, names_user ? call.word(1) : kDefaultUser, call.words().back());
  call.reply().ok();
}

// It must stay one word of CLIENT LIST.
void check_label(std::string_view text, const std::string& what) {
  constexpr std::size_t kLongestLabel = 256;
  if (!std::ranges::all_of(text, [](char byte) { return byte > ' ' && byte <= '~'; })) {
    throw CommandError{"ERR " + what + " cannot contain spaces, newlines or special characters."};
  }
  if (text.size() > kLongestLabel) {
    throw CommandError{"ERR " + what + " cannot be longer than " + std::to_string(kLongestLabel) +
                       " bytes."};
  }
}

void describe_connection(const Call& call) {
  const Reply reply = call.reply();
  reply.map(7);
  for (const std::string_view word :
       {"server", "leasehold", "version", kRedisVersion.data(), "proto"})
    reply.bulk(word);
  reply.integer(static_cast<int>(call.client().profile.resp.get()));
  reply.bulk("id");
  reply.integer(call.client().caller.id);
  for (const std::string_view word : {"mode", "standalone", "role", "master", "modules"})
    reply.bulk(word);
  reply.array(0);
}

void hello(Call& call) {
  Profile& profile = call.client().profile;
  const Words words = call.words();
  const auto version =
      words.size() > 1 ? parse_integer(words[1]) : static_cast<int>(profile.resp.get());
  if (!version) throw CommandError{"ERR Protocol version is not an integer or out of range"};
  if (*version != 2 && *version != 3) throw CommandError{"NOPROTO unsupported protocol version"};
  Words login;
  std::optional<std::string_view> name;
  for (std::size_t position = 2; position < words.size(); ++position) {
    if (is(words[position], "auth") && position + 2 < words.size()) {
      login = words.subspan(position + 1, 2);
      position += 2;
    } else if (is(words[position], "setname") && position + 1 < words.size()) {
      name = words[++position];
      check_label(*name, "Client names");
    } else {
      throw CommandError{"ERR Syntax error in HELLO option '" + excerpt(words[position]) + "'"};
    }
  }
  if (!login.empty()) log_in(call, login[0], login[1]);
  if (!call.client().logged_in) {
    throw CommandError{
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time"};
  }
  if (name) profile.set(&Labels::name, *name);
  profile.resp.set(static_cast<Resp>(*version));
  describe_connection(call);
}

void reset_connection(Call& call) {
  ClientState& client = call.client();
  client.end_multi();
  client.logged_in = !call.host().hooks.login;
  client.profile.database.set(0);
  client.profile.resp.set(Resp::two);
  client.profile.set(&Labels::name, {});
  client.profile.set(&Labels::user, kDefaultUser);
  call.reply().status("RESET");
}

void client_id(Call& call) { call.reply().integer(call.client().caller.id); }

void client_name(Call& call) {
  const std::string name = call.client().profile.labels().name;
  name.empty() ? call.reply().null() : call.reply().bulk(name);
}

void set_client_name(Call& call) {
  check_label(call.word(2), "Client names");
  call.client().profile.set(&Labels::name, call.word(2));
  call.reply().ok();
}

void set_client_info(Call& call) {
  const bool is_name = is(call.word(2), "lib-name");
  if (!is_name && !is(call.word(2), "lib-ver"))
    throw CommandError{"ERR Unrecognized option '" + excerpt(call.word(2)) + "'"};
  check_label(call.word(3), std::string{call.word(2)});
  call.client().profile.set(is_name ? &Labels::library : &Labels::library_version, call.word(3));
  call.reply().ok();
}

void reply_with_clients(const Call& call, std::span<const cache::CallerId> ids) {
  const auto& list = call.host().hooks.list_clients;
  const std::string lines = list ? list(ids) : "";
  if (call.execution.reserve_reply(lines.size())) call.reply().text(lines);
}

void client_info(Call& call) { reply_with_clients(call, {&call.client().caller.id, 1}); }

void list_clients(Call& call) {
  const Words filter = call.words().subspan(2);
  if (filter.size() == 2 && is(filter[0], "type")) {
    return is(filter[1], "normal") ? reply_with_clients(call, {}) : call.reply().text({});
  }
  if (!filter.empty() && (filter.size() == 1 || !is(filter[0], "id")))
    throw CommandError{kSyntaxError};
  std::vector<cache::CallerId> ids;
  for (std::size_t position = 3; position < call.words().size(); ++position) {
    const auto id = parse_number<cache::CallerId>(call.word(position));
    if (!id) throw CommandError{"ERR Invalid client ID"};
    ids.push_back(*id);
  }
  std::ranges::sort(ids);
  reply_with_clients(call, ids);
}

}  // namespace

std::vector<Command> connection_commands() {
  using enum Command::Trait;
  return {
      {"ping", ping, -1},
      {"echo", echo, 2},
      {"select", select_database, 2},
      {"auth", auth, -2, kBeforeLogin | kNotInMulti},
      {"hello", hello, -1, kBeforeLogin | kNotInMulti},
      {"quit", quit, -1, kBeforeLogin | kNotQueued},
      {"reset", reset_connection, 1, kBeforeLogin | kNotQueued},
      {"post", refuse_http, -1, kBeforeLogin | kNotQueued | kHidden},
      {"host:", refuse_http, -1, kBeforeLogin | kNotQueued | kHidden},
      {"readonly", acknowledge, 1},
      {"readwrite", acknowledge, 1},
      {"client", nullptr, -2, kHasSubcommands},
      {"client|id", client_id, 2},
      {"client|getname", client_name, 2},
      {"client|setname", set_client_name, 3},
      {"client|setinfo", set_client_info, 4},
      {"client|capa", acknowledge, -3},
      {"client|info", client_info, 2},
      {"client|list", list_clients, -2},
  };
}

}  // namespace leasehold::redis
