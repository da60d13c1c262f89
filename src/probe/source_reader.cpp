#include "probe/source_reader.h"

#include <thread>

namespace leasehold::probe {

SourceReader::SourceReader(const std::string& url) : engine_(source::engine_of(url)) {
  // Under row-level security a row would seem absent, and its key stale. This makes it an error.
  const source::Options options{
      .settings = {{"row_security", "off"}, {"lock_timeout", source::kNoLockWait}}};
  usual_ = source::open(url, options);
  if (engine_ == source::Engine::mysql) open_own_mysql(url, options);
  if (engine_ == source::Engine::postgresql) open_own_postgres(url, options);
}

void SourceReader::open_own_mysql(const std::string& url, source::Options options) {
  // No client can use a character set in which ASCII takes several bytes.
  options.charset = usual_->query("select @@character_set_database").at(0).at(0).value_or("");
  if (options.charset.starts_with("utf") || options.charset == "ucs2") return;
  own_ = source::open(url, options);
}

void SourceReader::open_own_postgres(const std::string& url, source::Options options) {
  const source::Rows is_usual = usual_->query(
      "select current_setting('client_encoding') = 'UTF8' and current_setting('DateStyle') ~ "
      "'^ISO'");
  if (is_usual.at(0).at(0) == "t") return;
  own_ = std::move(usual_);
  options.settings.insert({{"client_encoding", "UTF8"}, {"DateStyle", "ISO"}});
  usual_ = source::open(url, options);
}

source::Rows SourceReader::query(const std::string& sql, const std::vector<std::string>& parameters,
                                 Spelling spelling) {
  const auto deadline = std::chrono::steady_clock::now() + source::Options{}.timeout;
  while (true) {
    try {
      return (spelling == Spelling::own ? own_ : usual_)->query(sql, parameters);
    } catch (const source::Locked& error) {
      if (std::chrono::steady_clock::now() >= deadline) {
        throw source::Locked(error.what() + std::string(": another session keeps a table locked"));
      }
    } catch (const source::Forbidden& error) {
      if (engine_ != source::Engine::postgresql) throw;
      throw source::Forbidden(error.what() +
                              std::string("; the role needs SELECT, and BYPASSRLS ") +
                              "where there is row-level security");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
  }
}

}  // namespace leasehold::probe
