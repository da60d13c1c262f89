// Evidence as lines of `stats`. Each is `LIST:N:FIELD`, or a field of the whole. Text is
// percent-encoded, and a field that is zero or empty is left out.

#include <fmt/core.h>

#include <stdexcept>

#include "advice/evidence.h"
#include "base/key_spelling.h"
#include "base/parse.h"
#include "model/policy_setting.h"

namespace leasehold::advice {
namespace {

class FieldWriter {
 public:
  void operator()(std::string_view name, const std::string& text) {
    if (!text.empty()) lines.emplace_back(scope + std::string{name}, encode_percent(text));
  }
  void operator()(std::string_view name, Duration time) { (*this)(name, time.count()); }
  void operator()(std::string_view name, std::integral auto number) {
    if (number != 0) (*this)(name, std::to_string(number));
  }
  void operator()(const PolicySetting& setting, const Policy& policy) {
    (*this)(setting.name, setting.get(policy));
  }

  std::string scope;
  StatLines lines;
};

class FieldReader {
 public:
  explicit FieldReader(const StatLines& lines) : values_(lines.begin(), lines.end()) {}

  void operator()(std::string_view name, std::string& text) const {
    const auto found = values_.find(scope + std::string{name});
    if (found != values_.end()) text = decode_percent(found->second);
  }
  void operator()(std::string_view name, Duration& time) const { time = Duration{number(name)}; }
  template <std::integral Number>
  void operator()(std::string_view name, Number& value) const {
    value = static_cast<Number>(number(name));
  }
  void operator()(const PolicySetting& setting, Policy& policy) const {
    std::string text;
    (*this)(setting.name, text);
    if (!text.empty()) setting.set(policy, text);
  }

  [[nodiscard]] bool has_scope() const {
    const auto next = values_.lower_bound(scope);
    return next != values_.end() && next->first.starts_with(scope);
  }

  std::string scope;

 private:
  [[nodiscard]] std::uint64_t number(std::string_view name) const {
    std::string text = "0";
    (*this)(name, text);
    if (const auto value = parse_number<std::uint64_t>(text)) return *value;
    throw std::invalid_argument(fmt::format("{}{} is not a number", scope, name));
  }

  std::map<std::string, std::string> values_;
};

// Each of these names an element's fields once, for the writer and the reader alike.
constexpr auto kWholeFields = [](auto& field, auto& evidence) {
  field("has_policy_file", evidence.has_policy_file);
  field("hits", evidence.hits);
  field("misses", evidence.misses);
  field("overrun", evidence.traffic.overrun);
  field("refused_scripts", evidence.refused_scripts);
};
constexpr auto kRuleFields = [](auto& field, auto& rule) {
  field("text", rule.prefix);
  field("is_pattern", rule.is_pattern);
  for (const PolicySetting& setting : kPolicySettings) field(setting, rule.policy);
};
constexpr auto kKindFields = [](auto& field, auto& kind) {
  auto& [name, traffic] = kind;
  field("stem", name.stem);
  field("ending", name.ending);
  field("key_bits", traffic.key_bits);
  for (const auto& [count_name, count] : kTrafficCounts) field(count_name, traffic.*count);
  for (std::size_t bucket = 0; const std::int64_t bound : LoadTimes::kUpperBoundsMs) {
    field(fmt::format("loads_{}ms", bound), traffic.loads.buckets.at(bucket++));
  }
  for (std::size_t number = 0; const std::string_view trouble : kTroubleNames) {
    auto& episode = traffic.episodes.at(number++);
    field(fmt::format("{}_episode", trouble), episode.count);
    field(fmt::format("{}_age_ms", trouble), episode.age);
    field(fmt::format("{}_superseded", trouble), episode.superseded);
  }
};
constexpr auto kLeftoverFields = [](auto& field, auto& leftover) {
  field("stem", leftover.kind.stem);
  field("ending", leftover.kind.ending);
  field("key", leftover.key);
  field("database", leftover.database);
};
constexpr auto kGroupFields = [](auto& field, auto& group) {
  field("name", group.first);
  field("queries_spared", group.second.queries_spared);
  field("fills_refused", group.second.fills_refused);
};
constexpr auto kNoticeFields = [](auto& field, auto& notice) {
  field("title", notice.title);
  field("evidence", notice.evidence);
  field("advice", notice.advice);
};

void write_list(FieldWriter& writer, std::string_view list, const auto& elements, auto fields) {
  for (std::size_t number = 0; const auto& element : elements) {
    writer.scope = fmt::format("{}:{}:", list, number++);
    writer("listed", true);  // Even if all its fields are left out.
    fields(writer, element);
  }
}

template <class Element>
std::vector<Element> read_list(FieldReader& reader, std::string_view list, auto fields) {
  std::vector<Element> elements;
  while (reader.scope = fmt::format("{}:{}:", list, elements.size()), reader.has_scope()) {
    fields(reader, elements.emplace_back());
  }
  return elements;
}

}  // namespace

StatLines to_stats(const Evidence& evidence) {
  FieldWriter writer;
  kWholeFields(writer, evidence);
  write_list(writer, "rule", evidence.policies.rules(), kRuleFields);
  write_list(writer, "kind", evidence.traffic.kinds, kKindFields);
  write_list(writer, "leftover", evidence.traffic.leftovers, kLeftoverFields);
  write_list(writer, "group", evidence.groups, kGroupFields);
  write_list(writer, "notice", evidence.notices, kNoticeFields);
  return std::move(writer.lines);
}

Evidence from_stats(const StatLines& stats) {
  FieldReader reader{stats};
  Evidence evidence;
  kWholeFields(reader, evidence);
  auto rules = read_list<PrefixPolicy>(reader, "rule", kRuleFields);
  if (rules.empty()) throw std::invalid_argument("it names no policy");
  evidence.policies = Policies{{}, std::move(rules)};
  const auto kinds = read_list<std::pair<KindName, Traffic>>(reader, "kind", kKindFields);
  evidence.traffic.kinds = {kinds.begin(), kinds.end()};
  evidence.traffic.leftovers = read_list<Leftover>(reader, "leftover", kLeftoverFields);
  const auto groups = read_list<std::pair<std::string, Protection>>(reader, "group", kGroupFields);
  evidence.groups = {groups.begin(), groups.end()};
  evidence.notices = read_list<Notice>(reader, "notice", kNoticeFields);
  return evidence;
}

}  // namespace leasehold::advice
