#include "client/connections/meta.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <stdexcept>

#include "base/key_spelling.h"
#include "base/parse.h"

namespace leasehold::client {
namespace {

template <class Number>
Number reply_number(const Connection& connection, std::string_view text) {
  const auto number = parse_number<Number>(text);
  if (!number) connection.fail("a reply has a malformed number");
  return *number;
}

MetaReply parse_meta_reply(Connection& connection, std::string_view line) {
  std::string_view rest = line;
  const std::string_view code = take_word(rest);
  const bool has_value = code == "VA";
  MetaReply reply{.success = has_value || code == "HD"};
  if (!reply.success && code != "EN" && code != "NS" && code != "EX" && code != "NF") {
    throw_unexpected(connection, line);
  }
  const auto size = has_value ? reply_number<std::uint32_t>(connection, take_word(rest)) : 0;
  for (auto flag = take_word(rest); !flag.empty(); flag = take_word(rest)) {
    const std::string_view argument = flag.substr(1);
    if (flag[0] == 'f') reply.cell.flags = reply_number<std::uint32_t>(connection, argument);
    if (flag[0] == 'c') reply.cas = argument;
    if (flag[0] == 'V') reply.floor = reply_number<std::uint64_t>(connection, argument);
    reply.won |= flag == "W";
    reply.taken |= flag == "Z";
    reply.stale |= flag == "X";
  }
  if (!reply.cas.empty()) reply_number<std::uint64_t>(connection, reply.cas);
  if (has_value) {
    reply.cell.bytes = connection.read_exactly(size);
    if (!connection.read_line().empty()) connection.fail("a value is longer than announced");
  }
  return reply;
}

}  // namespace

MetaRequest::MetaRequest(std::string_view command, std::string_view key) : line_{command} {
  line_ += ' ';
  line_ += needs_base64(key) ? encode_base64(key) + " b" : std::string{key};
}

MetaRequest::MetaRequest(std::string_view key, const Cell& cell, Seconds ttl)
    : line_{"ms "}, cell_{&cell} {
  line_ += needs_base64(key) ? encode_base64(key) : std::string{key};
  flags(std::to_string(cell.bytes.size()));
  if (needs_base64(key)) flags("b");
  flag('F', cell.flags).flag('T', to_exptime(ttl));
}

MetaRequest& MetaRequest::flags(std::string_view letters) {
  line_ += ' ';
  line_ += letters;
  return *this;
}

MetaRequest& MetaRequest::flag(char letter, std::uint64_t number) {
  return flags(letter + std::to_string(number));
}

MetaRequest& MetaRequest::compare(std::string_view token) {
  const auto number = parse_number<std::uint64_t>(token);
  if (!number) throw std::invalid_argument{"the lease's token did not come from this server"};
  return flag('C', *number);
}

void MetaRequest::append_to(std::string& output) const {
  output.append(line_).append("\r\n");
  if (cell_) output.append(cell_->bytes).append("\r\n");
}

std::vector<MetaReply> exchange_meta(Connection& connection, std::span<const MetaRequest> requests,
                                     Milliseconds grace) {
  std::vector<MetaReply> replies;
  replies.reserve(requests.size());
  std::string declined;
  while (!requests.empty()) {
    const auto part = requests.first(std::min(requests.size(), kPipelineDepth));
    requests = requests.subspan(part.size());
    std::string output;
    for (const MetaRequest& request : part) request.append_to(output);
    connection.send(output);
    for (std::size_t i = 0; i < part.size(); ++i) {
      const std::string_view line = connection.read_line(grace);
      if (line.starts_with("SERVER_ERROR")) {
        declined = line;
      } else {
        replies.push_back(parse_meta_reply(connection, line));
      }
    }
  }
  if (!declined.empty()) throw_unexpected(connection, declined);
  return replies;
}

std::uint64_t to_exptime(Seconds ttl) {
  if (ttl <= std::chrono::days{30}) return ttl.count();
  constexpr Seconds kLastTime{std::numeric_limits<std::int32_t>::max()};
  const auto today =
      std::chrono::floor<Seconds>(std::chrono::system_clock::now().time_since_epoch());
  return ttl < kLastTime - today ? (today + ttl).count() : 0;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

bool is_busy(std::string_view line) {
  return line.starts_with("BUSY") || line.starts_with("ERROR locked");
}

void throw_without_cas(const Address& server) {
  throw Rejected{server.text + ": this strategy needs CAS values, which memcached's -C turns off"};
}

void throw_unexpected(const Connection& connection, std::string_view line) {
  const std::string server = connection.address().text + ": ";
  const std::string message = server + std::string{line.substr(0, 200)};
  const auto says = [&](std::string_view words) { return line.find(words) != line.npos; };
  if (says("Too many open connections")) throw Unavailable{message};
  if (line.starts_with("SERVER_ERROR") || is_busy(line)) throw Declined{message};
  if (line.starts_with("CLIENT_ERROR") && says("invalid") && says("flag")) {
    throw Rejected{message + " (this needs leasehold-server; on memcached, use another strategy)"};
  }
  if (line.starts_with("CLIENT_ERROR")) throw Rejected{message};
  if (line.starts_with("ERROR")) throw Rejected{message + " (it does not know the command)"};
  if (line.starts_with('-')) throw Rejected{server + "this is Redis: put redis:// before it"};
  connection.fail("the reply is not in memcached's protocol");
}

}  // namespace leasehold::client
