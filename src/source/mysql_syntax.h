#pragma once

#include <string_view>

// As much of MySQL's syntax as it takes to tell words from quoted text and comments.
namespace leasehold::source {

// Whether the byte can be part of a name that is not quoted.
[[nodiscard]] bool is_name_byte(char byte);

// The word, quoted text or comment that `sql` begins with, or else its first byte. The server runs
// what `/*!80000 ... */` holds, so there the token is only the opening.
[[nodiscard]] std::string_view first_token(std::string_view sql, bool backslash_escapes = true);

// White space, a comment, or the opening of one that the server runs.
[[nodiscard]] bool is_blank(std::string_view token);

}  // namespace leasehold::source
