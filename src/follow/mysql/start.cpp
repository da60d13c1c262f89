#include "follow/mysql/start.h"

namespace leasehold::follow::mysql {
namespace {

std::string every_prefix(const Settings& settings) {
  return prefix_list(settings.rules, all_of(settings.rules));
}

std::unique_ptr<Stream> open_stream(const Settings& settings, const Primary& primary,
                                    const Cursor& from) {
  try {
    return std::make_unique<Stream>(settings.source, primary.identity(), from);
  } catch (const source::Forbidden&) {
    throw source::Forbidden(missing_grant(primary, "REPLICATION SLAVE"));
  }
}

Survey survey_with(const Settings& settings, std::span<const TableName> tables, Primary& primary,
                   const ServerReport& server) {
  Survey survey{.faults = server.faults};
  // The server checks the privilege first, so even a stream that cannot start shows its lack.
  try {
    open_stream(settings, primary, server.log_end ? primary.visible() : Cursor{LogPosition{}});
  } catch (const source::Forbidden& error) {
    survey.faults.emplace_back(error.what());
  } catch (const source::Error&) {
    if (server.log_end) throw;
  }
  const TablesReport report = inspect_tables(primary, server.variables, tables);
  const Coverage coverage =
      cover(settings.rules, report.of_rules, report.schema, report.surroundings);
  survey.faults.insert(survey.faults.end(), coverage.faults.begin(), coverage.faults.end());
  survey.actions = {"read the binary log, and write nothing",
                    "invalidate every key under " + every_prefix(settings) + " once"};
  survey.actions.insert(survey.actions.end(), coverage.costs.begin(), coverage.costs.end());
  return survey;
}

void refuse(const Settings& settings, const std::vector<std::string>& faults) {
  std::string list;
  for (const std::string& fault : faults) list += (list.empty() ? ": " : "; ") + fault;
  if (!faults.empty()) throw source::Error(source::redact(settings.source) + list);
}

}  // namespace

Survey survey_source(const Settings& settings, std::span<const TableName> tables) {
  Primary primary(settings.source);
  return survey_with(settings, tables, primary, inspect_server(primary));
}

std::unique_ptr<Stream> start_stream(const Settings& settings, const Log& log, FeedState& state,
                                     Primary& primary, const ServerReport& server) {
  const bool is_first = !state.has_begun();
  if (is_first) refuse(settings, survey_with(settings, state.tables, primary, server).faults);
  if (!server.log_end) refuse(settings, server.faults);

  if (state.trail && state.trail->server == primary.identity()) {
    state.trail->translator.rewind();
    state.trail->tables.mark_stale();
    return open_stream(settings, primary, state.trail->resume_from());
  }

  // In this order, so that whatever the stream will not bring is visible before the gap is yielded,
  // or else is among the unfinished.
  Trail trail{primary.identity(),
              primary.visible(),
              Translator(settings.rules, settings.max_keys),
              TableWatch(settings.rules, state.tables),
              primary.unfinished_xa(),
              primary.commits_await_replica()};
  std::unique_ptr<Stream> stream = open_stream(settings, primary, trail.start);
  state.trail.emplace(std::move(trail));
  ++state.status.gaps;
  log.info("following " + source::redact(settings.source) + " from what is visible now, " +
           (is_first ? "as at every start" : "after a restart, a new server or a lost log") +
           ": invalidating every key under " + every_prefix(settings));
  return stream;
}

}  // namespace leasehold::follow::mysql
