#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>

#include "protocol/memcached/reply.h"
#include "server/config/options.h"
#include "server/log.h"
#include "server/service.h"

int main(int count, char** arguments) {
  using namespace leasehold::server;
  const Log log{log_format_in({arguments, arguments + count})};
  try {
    const Options options = parse_options({arguments, arguments + count});
    // Clients' test rigs read the version from the first line of -h or -V.
    const std::string as_memcached =
        "memcached " + std::string{leasehold::memcached::kMemcachedVersion};
    switch (options.action) {
      case Options::Action::serve:
        run_service(options, log);
        break;
      case Options::Action::help:
        if (options.named_memcached) std::puts(as_memcached.c_str());
        std::fputs(options_help().c_str(), stdout);
        break;
      case Options::Action::version:
        std::puts(options.named_memcached ? as_memcached.c_str()
                                          : "leasehold-server " LEASEHOLD_VERSION);
        break;
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    log.error(error.what());
    return EXIT_FAILURE;
  }
}
