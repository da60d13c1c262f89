#pragma once

#include <zlib.h>

#include <string>
#include <vector>

#include "follow/mysql/translator.h"

namespace leasehold::follow::mysql {

inline std::string number(std::uint64_t value, int size) {
  std::string bytes;
  append_little_endian(bytes, value, size);
  return bytes;
}

inline std::string counted(const std::string& text) { return number(text.size(), 1) + text; }

// Writes the events that no server can be made to send on demand, and feeds them to a translator.
// It follows shop.users and shop.posts, each by its only column, `id`.
class MadeLog {
 public:
  static constexpr std::size_t kMaxKeys = 4;

  MadeLog() {
    const std::vector<TableName> tables{{"shop", "users"}, {"shop", "posts"}};
    Schema schema;
    for (const TableName& name : tables) {
      schema[name] = {.kind = TableDefinition::Kind::table, .columns = {{"id", "int"}}};
    }
    translator.cover(cover(rules_, tables, schema, {}));
    rotate("binlog.000001");
  }

  std::string frame(int type, const std::string& body, int flags = 0) {
    const std::size_t size = kEventHeaderBytes + body.size() + (has_checksums_ ? 4 : 0);
    offset += size;
    const std::string event = number(0, 4) + number(type, 1) + number(1, 4) + number(size, 4) +
                              number(offset, 4) + number(flags, 2) + body;
    const auto* const bytes = reinterpret_cast<const Bytef*>(event.data());
    return has_checksums_ ? event + number(crc32_z(0, bytes, event.size()), 4) : event;
  }

  // The keys and prefixes of the transaction that the event ends, or "-" if it ends none.
  std::string send(int type, const std::string& body = "", int flags = 0) {
    last = translator.take(frame(type, body, flags));
    if (!last) return "-";
    std::string list;
    for (const auto& [rule, keys] : last->outdated.keys()) {
      for (const std::string& key : keys) list += key + " ";
    }
    for (const std::size_t rule : last->outdated.prefixes())
      list += rules_[rule].key.prefix() + "* ";
    return list.substr(0, list.size() - 1);
  }

  void rotate(const std::string& file) {
    send(4, number(4, 8) + file);
    offset = 4;
  }

  void turn_on_checksums() {
    has_checksums_ = true;
    send(15, std::string(80, '\0') + '\1');
  }

  void begin(bool stands_alone = false) {
    send(162, std::string(12, '\0') + number(stands_alone, 1));
  }
  std::string commit() { return send(16, number(0, 8)); }
  std::string heartbeat() { return send(27); }

  std::string query(const std::string& text) {
    return send(2, std::string(8, '\0') + '\4' + number(0, 4) + "shop" + '\0' + text);
  }

  void map(const std::string& table, int type = 3) {
    send(19, number(7, 8) + counted("shop") + '\0' + counted(table) + '\0' +
                 counted(number(type, 1)) + counted("") + '\0' + '\4' + counted(counted("id")));
  }

  void rows(const std::string& images) { send(23, number(7, 6) + number(1, 2) + "\1\1" + images); }

  void insert(const std::string& table, int id) {
    map(table);
    rows('\0' + number(id, 4));
  }

  std::string prepare(const std::string& xid) {
    return send(38, '\0' + number(1, 4) + number(xid.size(), 4) + number(0, 4) + xid);
  }

  std::string commit_xa(const std::string& xid) {
    begin(/*stands_alone=*/true);
    return query("XA COMMIT X'" + to_hex(xid) + "',X'',1");
  }

 private:
  const std::vector<Rule> rules_{Rule::parse("users=user:{id}"), Rule::parse("posts=post:{id}")};
  bool has_checksums_ = false;

 public:
  Translator translator{rules_, kMaxKeys};
  std::optional<Transaction> last;
  std::uint64_t offset = 0;
};

}  // namespace leasehold::follow::mysql
