#include <cstdio>
#include <cstdlib>
#include <exception>

#include "server/log.h"
#include "server/options.h"
#include "server/service.h"

int main(int count, char** arguments) {
  using namespace leasehold::server;
  try {
    const Options options = parse_options({arguments, arguments + count});
    switch (options.action) {
      case Options::Action::serve:
        run_service(options);
        break;
      case Options::Action::help:
        std::fputs(options_help().c_str(), stdout);
        break;
      case Options::Action::version:
        std::puts("leasehold-server " LEASEHOLD_VERSION);
        break;
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    log_line(error.what());
    return EXIT_FAILURE;
  }
}
