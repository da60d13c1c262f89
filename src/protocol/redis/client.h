#pragma once

#include <memory>
#include <string_view>

#include "protocol/redis/call.h"
#include "protocol/redis/client_state.h"
#include "protocol/redis/long_request.h"
#include "protocol/redis/parser.h"

namespace leasehold::redis {

// Serves one connection's requests, in order. It performs no I/O. The host and the caller must
// outlive it.
class Client {
 public:
  Client(Host& host, cache::Caller& caller) : state_(host, caller) {}

  // The word to prefetch as a key, if the request may have one.
  [[nodiscard]] static const std::string_view* likely_key(const Request& request) {
    return request.word_count >= 2 ? &request.first_words[1] : nullptr;
  }

  // `key` is the likely key in any database, or null. Unless the progress is finished, call
  // resume() until it is, and nothing else meanwhile.
  [[nodiscard]] Progress execute(const Request& request, const Key* key, const Turn& turn) {
    if (request.kind != Request::Kind::few_words || request.word_count == 0) [[unlikely]] {
      return execute_unusual(request, turn);
    }
    return start({Words{request.first_words.data(), request.word_count}}, key, turn);
  }
  // Shortens the input by what it consumes.
  [[nodiscard]] Progress resume(std::string_view& input, const cache::Upload::Read& read_socket,
                                const Turn& turn);

  // Gives up its place in the queue for memory. It may be resumed later.
  void stop_waiting() {
    if (state_.claim) state_.claim->stop_waiting();
  }
  // Whether it holds a large value on its way into the cache.
  [[nodiscard]] bool has_upload() const {
    return long_request_ ? long_request_->has_upload() : waiting_ && waiting_->upload;
  }
  // Whether it holds memory that others may wait for.
  [[nodiscard]] bool borrows() const {
    return state_.claim && (state_.claim->borrows() || has_upload());
  }

  [[nodiscard]] const Profile& profile() const { return state_.profile; }

 private:
  [[nodiscard]] Progress execute_unusual(const Request& request, const Turn& turn);
  [[nodiscard]] Progress read_long_request(std::string_view& input,
                                           const cache::Upload::Read& read_socket,
                                           const Turn& turn);
  void fail_writes(const KeptCommand& kept, cache::FailedWrite::Cause cause, const Turn& turn);
  // These two keep the command if it must wait.
  [[nodiscard]] Progress start(const Arguments& arguments, const Key* key, const Turn& turn);
  [[nodiscard]] Progress start(KeptCommand kept, const Turn& turn);
  // `kept` holds the arguments, or is null. A command that is queued is moved from it.
  [[nodiscard]] Progress attempt(const Arguments& arguments, KeptCommand* kept, const Key* key,
                                 const Turn& turn);
  // Throws CommandError unless it may run or be queued.
  void admit(const Call& call);
  void enqueue(const Call& call, KeptCommand* kept);
  void reject(const Command* command, const CommandError& error, const Turn& turn);
  [[nodiscard]] Progress break_off(Fault fault, std::string_view found, const Turn& turn);
  // Frees what only the finished request needed.
  void tidy();

  ClientState state_;
  std::unique_ptr<LongRequest> long_request_;
  std::unique_ptr<KeptCommand> waiting_;
};

}  // namespace leasehold::redis
