#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "probe/comparer.h"
#include "probe/shell.h"

namespace leasehold::probe {
namespace {

using Deadline = std::chrono::steady_clock::time_point;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) {
      read_end.reset(fdopen(ends[0], "r"));
      write_end.reset(fdopen(ends[1], "w"));
    }
    if (!read_end || !write_end) {
      throw std::system_error(errno, std::generic_category(), "cannot start --comparer");
    }
  }

  File read_end;
  File write_end;
};

// docs/probe.md has the protocol. SIGPIPE must be ignored.
class CompareProcess final : public Comparer {
 public:
  CompareProcess(const std::string& command, Duration timeout)
      : timeout_(timeout),
        shell_(command, {},
               {{STDIN_FILENO, fileno(questions_.read_end.get())},
                {STDOUT_FILENO, fileno(answers_.write_end.get())}}) {
    questions_.read_end.reset();
    answers_.write_end.reset();
    fcntl(fileno(questions_.write_end.get()), F_SETFL, O_NONBLOCK);
  }

  // The end of its input asks it to exit.
  ~CompareProcess() override {
    questions_.write_end.reset();
    (void)shell_.await_ending(kTimeToExit);
  }

  client::Verdict judge(std::string_view key, const client::Entry& cached,
                        const std::optional<std::string>& expected) override {
    const auto size_of = [](const std::optional<std::string>& bytes) {
      return bytes ? std::to_string(bytes->size()) : "-1";
    };
    const Deadline deadline = Deadline::clock::now() + timeout_;
    ask(std::to_string(cached.flags) + ' ' + std::to_string(key.size()) + ' ' +
            size_of(cached.value) + ' ' + size_of(expected) + '\n' + std::string(key) +
            cached.value.value_or("") + expected.value_or(""),
        deadline);

    const std::string answer = read_answer(deadline);
    const auto is = [&](const std::string& word) {
      return answer == word + "\n" || answer == word + "\r\n";
    };
    if (is("same")) return client::Verdict::same;
    if (is("different")) return client::Verdict::different;
    if (is("unknown")) return client::Verdict::unknown;
    if (is("unchecked")) return client::Verdict::unchecked;
    // Not quoted: it may be a value.
    throw std::runtime_error(
        "--comparer must answer each question with one line: same, different, unknown or "
        "unchecked. Send any other output to standard error");
  }

 private:
  static constexpr Duration kTimeToExit = std::chrono::seconds{1};

  void ask(std::string_view question, Deadline deadline) {
    const int descriptor = fileno(questions_.write_end.get());
    while (!question.empty()) {
      const ssize_t written = write(descriptor, question.data(), question.size());
      if (written >= 0) {
        question.remove_prefix(written);
      } else if (errno == EAGAIN) {
        await({descriptor, POLLOUT}, deadline);
      } else {
        report_ending();
      }
    }
  }

  // All that has come once there is a line's end, or more than any answer has.
  std::string read_answer(Deadline deadline) {
    const int descriptor = fileno(answers_.read_end.get());
    std::array<char, 64> space{};
    std::string answer;
    while (answer.find('\n') == answer.npos && answer.size() < space.size()) {
      await({descriptor, POLLIN}, deadline);
      const ssize_t count = read(descriptor, space.data(), space.size());
      if (count <= 0) report_ending();
      answer.append(space.data(), count);
    }
    return answer;
  }

  void await(pollfd wanted, Deadline deadline) const {
    while (poll(&wanted, 1, static_cast<int>(std::min(timeout_, Duration{100}).count())) <= 0) {
      if (Deadline::clock::now() < deadline) continue;
      throw std::runtime_error("--comparer gave no answer within " +
                               std::to_string(timeout_.count()) +
                               " ms: does it flush its output after each?");
    }
  }

  [[noreturn]] void report_ending() {
    const std::optional<int> status = shell_.await_ending(kTimeToExit);
    throw std::runtime_error("--comparer " +
                             (status ? describe_ending(*status) : "closed its input or output") +
                             " before it had answered");
  }

  Duration timeout_;
  Pipe questions_;
  Pipe answers_;
  Shell shell_;
};

}  // namespace

std::unique_ptr<Comparer> compare_by_process(const std::string& command, Duration timeout) {
  return std::make_unique<CompareProcess>(command, timeout);
}

}  // namespace leasehold::probe
