#pragma once

#include <stdexcept>

namespace leasehold::client {

// A caller's own mistake (a bad key, address or option) is std::invalid_argument instead.
// Messages name the server and the cause, and never hold a password or a value.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A server could not be reached, timed out, or failed. Trying again may help.
class Unavailable : public Error {
 public:
  using Error::Error;
};

// A server refused the login or does not know the command. Trying again will not help.
class Rejected : public Error {
 public:
  using Error::Error;
};

// The address is a proxy's, and the call needs the server itself.
class Proxied : public Rejected {
 public:
  using Rejected::Rejected;
};

// A redis:// server lacks Leasehold's own commands, or the database in its address.
class Unsupported : public Rejected {
 public:
  using Rejected::Rejected;
};

// The cache gave no answer and Options::max_fallbacks other callers are reading the source.
class Overloaded : public Error {
 public:
  using Error::Error;
};

}  // namespace leasehold::client
