#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace leasehold::follow::mysql {

// Text in one of MySQL's character sets, as the server would send it in UTF-8. Nothing where that
// is not certain. Bytes without a character set, as "" or "binary", stay as they are.
[[nodiscard]] std::optional<std::string> to_utf8(std::string_view text, std::string_view charset);

// Whether to_utf8() converts more than ASCII.
[[nodiscard]] bool is_convertible(std::string_view charset);

[[nodiscard]] bool is_ascii(std::string_view text);

// Whether ASCII takes several bytes in it, so that no client can use it.
[[nodiscard]] bool is_wide(std::string_view charset);

}  // namespace leasehold::follow::mysql
