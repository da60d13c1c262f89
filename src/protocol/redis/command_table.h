#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "protocol/redis/command.h"

namespace leasehold::redis {

// Each is in the file of its name.
[[nodiscard]] std::vector<Command> read_commands();
[[nodiscard]] std::vector<Command> write_commands();
[[nodiscard]] std::vector<Command> update_commands();
[[nodiscard]] std::vector<Command> expiry_commands();
[[nodiscard]] std::vector<Command> key_commands();
[[nodiscard]] std::vector<Command> listing_commands();
[[nodiscard]] std::vector<Command> lease_commands();
[[nodiscard]] std::vector<Command> transaction_commands();
[[nodiscard]] std::vector<Command> connection_commands();
[[nodiscard]] std::vector<Command> server_commands();
[[nodiscard]] std::vector<Command> unsupported_commands();

// Every command that Leasehold knows by name, offered or not.
class CommandTable {
 public:
  CommandTable();

  [[nodiscard]] std::span<const Command> all() const { return commands_; }

  // In any letter case; null if it is unknown.
  [[nodiscard]] const Command* find(std::string_view name) const {
    if (name.empty()) return nullptr;
    for (std::size_t slot = slot_of(name);; slot = (slot + 1) % kSlots) {
      const Command* const command = slots_[slot];
      if (command == nullptr || is(name, command->name)) return command;
    }
  }
  // The command or subcommand that a request names. Throws CommandError if it is unknown.
  [[nodiscard]] const Command& resolve(Words words) const {
    const Command* const command = find(words.front());
    if (command != nullptr && command->keys.first == 1) [[likely]] {
      return *command;
    }
    return resolve_with_care(command, words);
  }

 private:
  static constexpr std::size_t kSlots = 1024;

  [[nodiscard]] static std::size_t slot_of(std::string_view name) {
    const auto folded = [&](std::size_t at) { return static_cast<std::size_t>(name[at] | 0x20); };
    return (folded(0) * 131 + folded(name.size() / 2) * 37 + folded(name.size() - 1) * 11 +
            name.size()) %
           kSlots;
  }
  [[nodiscard]] const Command& resolve_with_care(const Command* named, Words words) const;

  std::vector<Command> commands_;
  std::array<const Command*, kSlots> slots_{};
};

}  // namespace leasehold::redis
