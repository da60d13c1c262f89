#include "follow/postgres/tables.h"

namespace leasehold::follow::postgres {
namespace {

// Row filters and column lists are read through JSON because older servers lack their columns.
// Receipts of format 1 are digests of the shape, which therefore must not change.
constexpr const char* kTablesQuery = R"(
publication as (select oid, xmin from pg_publication where pubname = $1),
listing as (
  select listed.oid, prrelid,
    coalesce(to_jsonb(listed)->>'prqual', to_jsonb(listed)->>'prattrs') is not null as filtered
  from pg_publication_rel listed join publication on prpubid = publication.oid),
member as (
  select number, wanted, root, root as id, '' as link from rule
  union
  select number, wanted, root, inhrelid, pg_inherits.xmin::text
  from member join pg_inherits on inhparent = id),
published(id) as (
  select prrelid from listing
  union
  select inhrelid from published join pg_inherits on inhparent = id),
everything as (
  select * from member
  union all
  select null, '{}', id, id, '' from (select id from published except select id from member) rest)
select number, c.oid, c.oid::regclass, c.oid = root, c.relkind = 'p',
  c.relkind in ('r', 'p') and c.relpersistence = 'p', pg_has_role(c.relowner, 'usage'),
  listing.oid is not null, listing.filtered,
  primary_key.indrelid is not null,
  c.relkind = 'p' or c.relreplident = 'f' or identity.indrelid is not null,
  c.relkind = 'r' and c.relreplident = 'f',
  array_to_string(columns.names, ', '),
  (select min(name) from unnest(wanted) name where name <> all(columns.names)),
  columns.unsent, columns.virtual,
  case when c.relkind = 'r' and c.relreplident <> 'f' then columns.outside_identity end,
  columns.outside_primary_key,
  concat_ws(' ', c.oid, c.relfilenode, link, listing.oid, chr(1), columns.types),
  case when c.relkind = 'r' and (c.relpersistence <> 'p' or (listing.filtered is not false
      and not (c.relispartition and root in (select prrelid from listing where not filtered))))
    then pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid)
      + pg_stat_get_tuples_deleted(c.oid) end
from everything
join pg_class c on c.oid = id
left join listing on prrelid = c.oid
left join pg_index primary_key on primary_key.indrelid = c.oid and primary_key.indisprimary
  and primary_key.indisvalid and primary_key.indimmediate
left join pg_index identity on identity.indrelid = c.oid and identity.indisvalid
  and identity.indimmediate and case c.relreplident
    when 'd' then identity.indisprimary when 'i' then identity.indisreplident end
cross join lateral (
  select coalesce(array_agg(attname::text order by attnum), '{}') as names,
    string_agg(concat_ws(':', attnum, attname, atttypid, atttypmod), ',' order by attnum) as types,
    min(attname::text) filter (where attname = any(wanted) and attgenerated <> '' and
      (attgenerated = 'v' or current_setting('server_version_num')::int < 180000)) as unsent,
    min(attname::text) filter (where attgenerated = 'v') as virtual,
    min(attname::text) filter (where attname = any(wanted) and attnum <>
      all((identity.indkey::int2[])[0:identity.indnkeyatts - 1])) as outside_identity,
    min(attname::text) filter (where attname = any(wanted) and attnum <>
      all((primary_key.indkey::int2[])[0:primary_key.indnkeyatts - 1])) as outside_primary_key
  from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) columns
order by number, c.oid)";

constexpr const char* kTypesQuery = R"(
used(number, name, type) as (
  select number, attname, atttypid
  from rule join pg_attribute on attrelid = root and attnum > 0 and not attisdropped
  union
  select number, name, part from used join pg_type on pg_type.oid = type
  cross join lateral (
    select typbasetype union all select typelem
    union all select rngsubtype from pg_range where rngtypid = type
    union all select atttypid from pg_attribute where attrelid = typrelid and attnum > 0
  ) parts(part) where part <> 0)
select number, true, pg_enum.oid || ':' || md5(enumlabel)
from used join pg_enum on enumtypid = type
union all
select number, false, name from used
where type in ('date'::regtype, 'timestamp'::regtype, 'timestamptz'::regtype))";

// Looking a name up in a forbidden schema would fail the query for every rule.
constexpr const char* kRules = R"(
rule(number, wanted, root) as materialized (
  select number, wanted, case when not exists(
      select from pg_namespace where not has_schema_privilege(oid, 'usage')
        and starts_with(lower(replace(name, '"', '')), lower(nspname) || '.'))
    then to_regclass(name)::oid end
  from given),)";

// `rest` continues a WITH clause that has `rule(number, wanted, root)`.
source::Rows query_by_rule(source::Database& database, const Settings& settings,
                           const std::string& rest, std::vector<std::string> parameters) {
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
             "]::text[], " + bind(rule.table) + "::text)";
  }
  return database.query(
      "with recursive given(number, wanted, name) as (values " + rules + ")," + kRules + rest,
      parameters);
}

Table table_from(const source::Row& row) {
  auto cell = row.begin();
  const auto next = [&cell] { return *cell++; };
  const source::Cell rule = next();
  return {.rule = rule ? std::optional(parse_reported(*rule)) : std::nullopt,
          .id = static_cast<RelationId>(parse_reported(*next())),
          .name = *next(),
          .is_root = next() == "t",
          .is_partitioned = next() == "t",
          .is_logged = next() == "t",
          .is_owned = next() == "t",
          .is_listed = next() == "t",
          .is_filtered = next() == "t",
          .has_primary_key = next() == "t",
          .has_identity = next() == "t",
          .identity_is_full = next() == "t",
          .columns = *next(),
          .missing_column = next(),
          .unsent_column = next(),
          .virtual_column = next(),
          .column_outside_identity = next(),
          .column_outside_primary_key = next(),
          .shape = *next(),
          .writes = next()};
}

}  // namespace

Tables read_tables(source::Database& database, const Settings& settings) {
  Tables found;
  for (const source::Row& row : query_by_rule(database, settings, kTablesQuery, {settings.name})) {
    found.tables.push_back(table_from(row));
  }
  const source::Rows facts = database.query(R"(
    select (select xmin from pg_publication where pubname = $1), current_setting('DateStyle'),
      current_setting('server_version_num')::int >= 180000)",
                                            {settings.name});
  found.publication = facts.at(0)[0].value_or("");
  found.date_style = *facts.at(0)[1];
  found.virtual_columns_exist = facts.at(0)[2] == "t";
  return found;
}

std::vector<Types> read_types(source::Database& database, const Settings& settings) {
  std::vector<Types> types(settings.rules.size());
  for (const source::Row& row : query_by_rule(database, settings, kTypesQuery, {})) {
    Types& of_rule = types.at(parse_reported(*row[0]));
    (row[1] == "t" ? of_rule.labels : of_rule.dated_columns).insert(*row[2]);
  }
  return types;
}

}  // namespace leasehold::follow::postgres
