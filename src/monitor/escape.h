#pragma once

#include <string>
#include <string_view>

namespace leasehold::monitor {

// Any bytes as one word of visible ASCII: spaces, controls, high bytes and `%` become `%XX`.
[[nodiscard]] std::string printable(std::string_view bytes);

// Any bytes as a string literal that both JSON and Prometheus read: printable(), but with spaces
// kept, in double quotes.
[[nodiscard]] std::string literal(std::string_view bytes);

}  // namespace leasehold::monitor
