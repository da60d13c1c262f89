#include "follow/mysql/stream.h"

#include <fcntl.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <sys/socket.h>

#include <limits>
#include <random>

#include "follow/mysql/bytes.h"
#include "follow/mysql/primary.h"

namespace leasehold::follow::mysql {
namespace {

constexpr std::size_t kMaxQueuedBytes = std::size_t{4} << 20;  // Or one event, if that is larger.

// A stream evicts an earlier one of the same id, and the id 0 ends it at the log's end. Operators
// number their replicas from the bottom.
std::uint32_t random_server_id() {
  std::random_device random;
  return random() | std::uint32_t{1} << 31;
}

std::string dump_arguments(const LogPosition& from) {
  if (from.offset > std::numeric_limits<std::uint32_t>::max()) {
    throw BrokenLog("a stream cannot start beyond 4 GiB of " + from.file);
  }
  std::string arguments;
  append_little_endian(arguments, from.offset, 4);
  append_little_endian(arguments, 0, 2);  // Flags.
  append_little_endian(arguments, random_server_id(), 4);
  return arguments + from.file;
}

std::string dump_arguments(const GtidSet& skipped) {
  constexpr int kThroughGtid = 4;
  constexpr int kFirstOffset = 4;
  const std::string gtids = skipped.encode();
  std::string arguments;
  append_little_endian(arguments, kThroughGtid, 2);
  append_little_endian(arguments, random_server_id(), 4);
  append_little_endian(arguments, 0, 4);  // The size of a file's name.
  append_little_endian(arguments, kFirstOffset, 8);
  append_little_endian(arguments, gtids.size(), 4);
  return arguments + gtids;
}

}  // namespace

Stream::Stream(const std::string& url, const std::string& server, const Cursor& from)
    : connection_(url, {.enters_database = false}),
      socket_(fcntl(mysql_get_socket(connection_.handle()), F_DUPFD_CLOEXEC, 0)) {
  if (identify(connection_) != server) {
    throw source::Unavailable(connection_.name() + ": two connections reached different servers");
  }
  request_dump(from);
  read_event();  // Or the refusal.
  thread_ = std::jthread([this] { run(); });
}

Stream::~Stream() {
  shutdown(socket_.get(), SHUT_RDWR);
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  drained_.notify_one();
}

void Stream::request_dump(const Cursor& from) {
  // Naming any checksum shows that we know of them. NONE holds until a file says otherwise.
  connection_.query(
      "set @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
      "@master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, "
      "@mariadb_slave_capability = 4");
  constexpr auto kDumpFromGtids = static_cast<enum_server_command>(30);
  const auto command = std::holds_alternative<GtidSet>(from) ? kDumpFromGtids : COM_BINLOG_DUMP;
  const std::string arguments = std::visit([](const auto& at) { return dump_arguments(at); }, from);
  MYSQL* const handle = connection_.handle();
  if (handle->methods->db_command(handle, command, arguments.data(), arguments.size(),
                                  /*skip_check=*/1, nullptr) != 0) {
    connection_.fail();
  }
}

void Stream::read_event() {
  MYSQL* const handle = connection_.handle();
  const unsigned long size = mysql_net_read_packet(handle);
  if (size == packet_error) {
    if (mysql_errno(handle) != ER_MASTER_FATAL_ERROR_READING_BINLOG) connection_.fail();
    throw BrokenLog(connection_.name() + ": " + source::one_line(mysql_error(handle)));
  }
  const std::string_view packet(reinterpret_cast<const char*>(handle->net.read_pos), size);
  if (!packet.starts_with('\0')) throw source::Unavailable("the source has ended the stream");
  std::string event(packet.substr(1));
  {
    const std::scoped_lock lock(mutex_);
    queued_bytes_ += event.size();
    events_.push_back(std::move(event));
    last_heard_ = Steady::now();
  }
  arrived_.notify_one();
}

void Stream::run() {
  try {
    while (true) {
      read_event();
      std::unique_lock lock(mutex_);
      if (queued_bytes_ >= kMaxQueuedBytes) {
        drained_.wait(lock, [this] { return stopping_ || queued_bytes_ < kMaxQueuedBytes / 2; });
        last_heard_ = Steady::now();
      }
      if (stopping_) return;
    }
  } catch (const std::exception&) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
    arrived_.notify_one();
  }
}

std::optional<std::string> Stream::receive() {
  const std::scoped_lock lock(mutex_);
  if (events_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  }
  std::string event = std::move(events_.front());
  events_.pop_front();
  queued_bytes_ -= event.size();
  if (queued_bytes_ < kMaxQueuedBytes / 2) drained_.notify_one();
  return event;
}

void Stream::wait_until(Steady::time_point deadline) {
  std::unique_lock lock(mutex_);
  arrived_.wait_until(lock, deadline, [this] { return !events_.empty() || failure_; });
}

Steady::duration Stream::silence() const {
  const std::scoped_lock lock(mutex_);
  return events_.empty() ? Steady::now() - last_heard_ : Steady::duration::zero();
}

}  // namespace leasehold::follow::mysql
