#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "probe/comparer.h"
#include "probe/shell.h"

namespace leasehold::probe {
namespace {

// Unlike a pipe, a file cannot fill up while the command is reading the other one.
File file_holding(std::string_view bytes) {
  File file(fdopen(memfd_create("leasehold-compare", MFD_CLOEXEC), "w+"));
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot pass a value to --compare");
  }
  return file;
}

// The cached value goes to standard input, the key and flags to the environment, and the expected
// one to a file. The command's output is kept out of ours.
class CompareCommand final : public Comparer {
 public:
  CompareCommand(std::string command, Duration timeout)
      : command_(std::move(command)), timeout_(timeout) {}

  client::Verdict judge(std::string_view key, const client::Entry& cached,
                        const std::optional<std::string>& expected) override {
    constexpr int kSourceDescriptor = 3;
    if (key.find('\0') != std::string_view::npos) return client::Verdict::unchecked;
    std::vector<std::string> variables{"LEASEHOLD_KEY=" + std::string(key),
                                       "LEASEHOLD_FLAGS=" + std::to_string(cached.flags)};
    if (expected) {
      variables.push_back("LEASEHOLD_SOURCE_FILE=/dev/fd/" + std::to_string(kSourceDescriptor));
    }
    const File input = file_holding(cached.value.value_or(""));
    const File source = file_holding(expected.value_or(""));
    Shell shell(command_, std::move(variables),
                {{STDIN_FILENO, fileno(input.get())},
                 {STDOUT_FILENO, STDERR_FILENO},
                 {kSourceDescriptor, fileno(source.get())}});
    const std::optional<int> status = shell.await_ending(timeout_);
    if (!status) {
      throw std::runtime_error("--compare gave no answer within " +
                               std::to_string(timeout_.count()) + " ms");
    }
    if (WIFEXITED(*status) && WEXITSTATUS(*status) <= 1) {
      return WEXITSTATUS(*status) == 0 ? client::Verdict::same : client::Verdict::different;
    }
    throw std::runtime_error("--compare must exit with 0 (same) or 1 (different), but " +
                             describe_ending(*status));
  }

 private:
  std::string command_;
  Duration timeout_;
};

}  // namespace

std::unique_ptr<Comparer> compare_by_command(std::string command, Duration timeout) {
  return std::make_unique<CompareCommand>(std::move(command), timeout);
}

}  // namespace leasehold::probe
