#include "follow/catalogue.h"

#include <optional>

namespace leasehold::follow {
namespace {

// One row for each rule and each table, partition or child table under it. Row filters and column
// lists are read through JSON because older servers lack their columns.
constexpr const char* kMembersQuery = R"(
member as (
  select number, wanted, root, root as id, '' as link from rule
  union
  select number, wanted, root, inhrelid, pg_inherits.xmin::text
  from member join pg_inherits on inhparent = id)
select number, c.oid, c.oid::regclass,
  c.relkind in ('r', 'p') and c.relpersistence = 'p',
  c.relispartition and c.oid <> root,
  listed.oid is not null and to_jsonb(listed)->>'prqual' is null
    and to_jsonb(listed)->>'prattrs' is null,
  c.relkind = 'p' or c.relreplident = 'f' or identity.indrelid is not null,
  (select min(name) from unnest(wanted) name where name <> all(columns.names)),
  array_to_string(columns.names, ', '),
  columns.generated,
  case when c.relkind = 'r' and c.relreplident <> 'f' then columns.outside_identity end,
  concat_ws(' ', c.oid, c.relfilenode, link, listed.oid, publication.xmin, columns.types)
from member
join pg_class c on c.oid = id
left join pg_publication publication on pubname = $1
left join pg_publication_rel listed on prpubid = publication.oid and prrelid = c.oid
left join pg_index identity on indrelid = c.oid and indisvalid and indimmediate
  and case c.relreplident when 'd' then indisprimary when 'i' then indisreplident end
cross join lateral (
  select coalesce(array_agg(attname::text order by attnum), '{}') as names,
    string_agg(concat_ws(':', attnum, attname, atttypid, atttypmod), ',' order by attnum) as types,
    min(attname::text) filter (where attname = any(wanted) and attgenerated <> '') as generated,
    min(attname::text) filter (where attname = any(wanted)
      and attnum <> all((indkey::int2[])[0:indnkeyatts - 1])) as outside_identity
  from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) columns
order by number, c.oid)";

struct Member {
  explicit Member(const source::Row& row)
      : rule(parse_reported(*row[0])),
        id(static_cast<RelationId>(parse_reported(*row[1]))),
        name(*row[2]),
        logged_table(row[3] == "t"),
        published_by_parent(row[4] == "t"),
        listed(row[5] == "t"),
        has_identity(row[6] == "t"),
        missing_column(row[7]),
        columns(*row[8]),
        generated_column(row[9]),
        column_outside_identity(row[10]),
        shape(*row[11]) {}

  std::size_t rule;
  RelationId id;
  std::string name;
  bool logged_table;
  bool published_by_parent;
  bool listed;
  bool has_identity;
  source::Cell missing_column;
  std::string columns;
  source::Cell generated_column;
  source::Cell column_outside_identity;
  std::string shape;
};

std::optional<std::string> fault_of(const Member& member) {
  const std::string& table = member.name;
  const std::string full = "ALTER TABLE " + table + " REPLICA IDENTITY FULL";
  if (!member.logged_table) {
    return table + " is not an ordinary, logged table, so its changes are not in the WAL";
  }
  if (member.missing_column) {
    return table + " has no column '" + *member.missing_column + "', only " + member.columns;
  }
  if (member.generated_column) {
    return "'" + *member.generated_column + "' of " + table +
           " is a generated column, which PostgreSQL does not send: use the columns it is made of";
  }
  if (!member.has_identity) {
    return table + " has no replica identity, so once published it would refuse every UPDATE and " +
           "DELETE: give it a primary key, or run " + full;
  }
  if (member.column_outside_identity) {
    return "the replica identity of " + table + " lacks '" + *member.column_outside_identity +
           "', so its old values are not sent: run " + full +
           ", or REPLICA IDENTITY USING INDEX with a unique index that has every key column";
  }
  return std::nullopt;
}

source::Rows query_members(source::Database& database, const Settings& settings) {
  std::vector<std::string> parameters{settings.name};
  const auto bind = [&parameters](const std::string& value) {
    parameters.push_back(value);
    return "$" + std::to_string(parameters.size());
  };
  std::string rules;
  for (std::size_t number = 0; number < settings.rules.size(); ++number) {
    const Rule& rule = settings.rules[number];
    std::string wanted;
    for (const std::string& name : rule.key.names()) {
      wanted += (wanted.empty() ? "" : ", ") + bind(name);
    }
    rules += (rules.empty() ? "(" : ", (") + std::to_string(number) + ", array[" + wanted +
             "]::text[], to_regclass(" + bind(rule.table) + ")::oid)";
  }
  return database.query(
      "with recursive rule(number, wanted, root) as (values " + rules + ")," + kMembersQuery,
      parameters);
}

}  // namespace

Catalogue read_catalogue(source::Database& database, const Settings& settings) {
  Catalogue catalogue{.shapes = std::vector<std::string>(settings.rules.size())};
  const auto blame = [&](std::size_t rule, const std::string& fault) {
    catalogue.faults.push_back(settings.rules[rule].text() + ": " + fault);
  };
  for (const source::Row& row : query_members(database, settings)) {
    const Member member(row);
    catalogue.coverage[member.id].push_back(member.rule);
    catalogue.shapes.at(member.rule) += member.shape + ";";
    if (!member.published_by_parent) {
      catalogue.tables.insert(member.name);
      catalogue.all_published = catalogue.all_published && member.listed;
    }
    if (const auto fault = fault_of(member)) blame(member.rule, *fault);
  }
  for (std::size_t rule = 0; rule < settings.rules.size(); ++rule) {
    if (catalogue.shapes[rule].empty()) blame(rule, "there is no such table");
  }
  return catalogue;
}

}  // namespace leasehold::follow
