#include "command.h"

#include "base/parse.h"

namespace leasehold::cli {

CLI::Option* add_duration(CLI::App& app, const std::string& name, Duration& value,
                          const std::string& help) {
  const auto read = [name, &value](const std::string& text) {
    const std::optional<Duration> parsed = parse_duration(text);
    if (!parsed) {
      throw CLI::ValidationError(name, "'" + text + "' is not a duration such as 250ms, 5s or 2m");
    }
    value = *parsed;
  };
  return app.add_option_function<std::string>(name, read, help)
      ->type_name("TIME")
      ->default_str(duration_text(value));
}

void add_server_options(CLI::App& app, client::Options& options) {
  const std::string group = "Cache connection";
  app.add_option("-s,--server", options.servers,
                 "A cache server, or redis://HOST:PORT/DB; repeat it for more")
      ->type_name("HOST:PORT")
      ->allow_extra_args(false)
      ->default_str(options.servers.empty() ? "" : options.servers.front())
      ->group(group);
  app.add_option("--user", options.user, "Log in as this user")->type_name("NAME")->group(group);
  app.add_option("--password", options.password, "Its password; the variable keeps it out of ps")
      ->envname("LEASEHOLD_PASSWORD")
      ->group(group);
  add_duration(app, "--timeout", options.timeout, "Give up on a silent server")->group(group);

  const auto tls = [&options]() -> client::Tls& {
    return options.tls ? *options.tls : options.tls.emplace();
  };
  const auto add_tls = [&](const char* name, std::string client::Tls::* field, const char* help) {
    const auto read = [tls, field](const std::string& text) { tls().*field = text; };
    return app.add_option_function<std::string>(name, read, help)->type_name("FILE")->group(group);
  };
  app.add_flag_callback("--tls", tls, "Use TLS; each option below implies it")->group(group);
  add_tls("--tls-ca", &client::Tls::ca_file, "Trust these authorities instead of the system's");
  add_tls("--tls-cert", &client::Tls::certificate_file, "Present this client certificate");
  add_tls("--tls-key", &client::Tls::key_file, "The client certificate's private key");
  add_tls("--tls-name", &client::Tls::server_name, "Expect this name in the server's certificate")
      ->type_name("NAME");
}

}  // namespace leasehold::cli
