#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/descriptor.h"
#include "follow/mysql/position.h"
#include "follow/timing.h"
#include "source/mysql_connection.h"

namespace leasehold::follow::mysql {

// The binary log's events, over a connection of their own. The library reads ahead and cannot say
// whether it holds more, so a thread of this class does the blocking. For one other thread.
//
// It registers as no replica and acknowledges nothing, so it never counts as a semi-synchronous
// one.
class Stream {
 public:
  // Starts after `from`. Throws source::Error: Unavailable if `server` is not the identity of the
  // one that answers, and BrokenLog if that no longer has the log.
  Stream(const std::string& url, const std::string& server, const Cursor& from);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  // Never waits. Once every event that arrived is taken, it throws what ended the stream.
  [[nodiscard]] std::optional<std::string> receive();

  // Returns early once receive() has something.
  void wait_until(Steady::time_point deadline);

  // For how long nothing has arrived, though an idle server speaks each second.
  [[nodiscard]] Steady::duration silence() const;

 private:
  void request_dump(const Cursor& from);
  void read_event();
  void run();

  source::MysqlConnection connection_;  // The thread's, once that runs.
  Descriptor socket_;  // A duplicate, since the library closes its own on an error.

  mutable std::mutex mutex_;  // Guards the next five.
  std::deque<std::string> events_;
  std::size_t queued_bytes_ = 0;
  Steady::time_point last_heard_;
  std::exception_ptr failure_;
  bool stopping_ = false;

  std::condition_variable arrived_;
  std::condition_variable drained_;
  std::jthread thread_;
};

}  // namespace leasehold::follow::mysql
