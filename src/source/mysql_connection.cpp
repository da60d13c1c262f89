#include "source/mysql_connection.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include "base/parse.h"

namespace leasehold::source {
namespace {

// MySQL's own codes, which libmariadb's headers lack or give to other errors.
constexpr unsigned kMysqlQueryTimeout = 3024;
constexpr unsigned kMysqlCannotConvertString = 3854;
constexpr unsigned kMysqlImpossibleConversion = 3988;
constexpr unsigned kMysqlIdleTimeout = 4031;

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

MysqlConnection::MysqlConnection(const std::string& url, const Setup& setup)
    : name_(redact(url)), handle_(mysql_init(nullptr), mysql_close) {
  if (!handle_) throw std::bad_alloc();
  const MysqlUrl target = MysqlUrl::parse(url);
  configure(target, setup);
  // Without a password here, the library reads MYSQL_PWD.
  if (!mysql_real_connect(handle(), or_null(target.host), or_null(target.user),
                          target.password ? target.password->c_str() : nullptr,
                          setup.enters_database ? or_null(target.database) : nullptr, target.port,
                          or_null(target.socket), 0)) {
    // For this error the library's text gives only an errno, which over TCP is "in progress".
    const char* const cause = mysql_errno(handle()) == CR_CONNECTION_ERROR
                                  ? "; is the server running, and listening there?"
                                  : "";
    throw Unavailable(name_ + ": " + one_line(mysql_error(handle())) + cause);
  }
  if (target.tls >= MysqlUrl::Tls::required && !mysql_get_ssl_cipher(handle())) {
    throw Unavailable(name_ + ": ssl-mode requires TLS, which the server does not offer");
  }
}

void MysqlConnection::configure(const MysqlUrl& url, const Setup& setup) {
  const auto set = [this](mysql_option option, auto value) {
    mysql_optionsv(handle(), option, &value);
  };
  const auto seconds =
      static_cast<unsigned>(std::chrono::ceil<std::chrono::seconds>(setup.timeout).count());
  set(MYSQL_OPT_CONNECT_TIMEOUT, seconds);
  set(MYSQL_OPT_READ_TIMEOUT, seconds);
  set(MYSQL_OPT_WRITE_TIMEOUT, seconds);
  set(MYSQL_OPT_LOCAL_INFILE, 0U);  // Or a server could ask for our files.
  mysql_optionsv(handle(), MYSQL_SET_CHARSET_NAME, setup.charset.c_str());
  mysql_optionsv(handle(), MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "leasehold");

  // The library would take `localhost:3307` for the default socket, which is another server's.
  if (!url.socket.empty()) {
    set(MYSQL_OPT_PROTOCOL, unsigned{MYSQL_PROTOCOL_SOCKET});
  } else if (url.port != 0) {
    set(MYSQL_OPT_PROTOCOL, unsigned{MYSQL_PROTOCOL_TCP});
  }

  if (url.tls == MysqlUrl::Tls::disabled) return;
  mysql_ssl_set(handle(), or_null(url.tls_key), or_null(url.tls_certificate), or_null(url.tls_ca),
                nullptr, nullptr);
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
      static_cast<my_bool>(url.tls == MysqlUrl::Tls::verify_identity));
}

Rows MysqlConnection::query(const std::string& sql) {
  if (mysql_real_query(handle(), sql.data(), sql.size()) != 0) fail();
  if (mysql_field_count(handle()) == 0) return {};
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(handle()),
                                                                mysql_free_result);
  if (!result) fail();
  Rows rows;
  while (char** const cells = mysql_fetch_row(result.get())) {
    const unsigned long* const lengths = mysql_fetch_lengths(result.get());
    Row& row = rows.emplace_back(mysql_num_fields(result.get()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (cells[column]) row[column].emplace(cells[column], lengths[column]);
    }
  }
  return rows;
}

std::vector<std::pair<unsigned, std::string>> MysqlConnection::warnings() {
  std::vector<std::pair<unsigned, std::string>> found;
  if (mysql_warning_count(handle()) == 0) return found;
  for (const Row& row : query("show warnings")) {
    found.emplace_back(parse_number<unsigned>(row.at(1).value_or("")).value_or(0),
                       row.at(2).value_or(""));
  }
  return found;
}

std::string MysqlConnection::quote(std::string_view text) {
  std::string escaped(2 * text.size() + 1, '\0');
  escaped.resize(mysql_real_escape_string(handle(), escaped.data(), text.data(), text.size()));
  return "'" + escaped + "'";
}

bool MysqlConnection::is_mariadb() const { return mariadb_connection(handle()) != 0; }

unsigned long MysqlConnection::version() const { return mysql_get_server_version(handle()); }

void MysqlConnection::fail() const { fail(mysql_errno(handle()), mysql_error(handle())); }

void MysqlConnection::fail(unsigned code, std::string_view cause) const {
  const std::string message = name_ + ": " + one_line(cause);
  switch (code) {
    case ER_DBACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
    case ER_PROCACCESS_DENIED_ERROR:
      throw Forbidden(message);
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
      throw Locked(message);
    case ER_WRONG_VALUE:
    case ER_WRONG_VALUE_FOR_TYPE:
    case ER_SUBQUERY_NO_1_ROW:
    case ER_DATA_OUT_OF_RANGE:
    case ER_INVALID_CHARACTER_STRING:
    case ER_CANT_AGGREGATE_2COLLATIONS:
    case kMysqlCannotConvertString:
    case kMysqlImpossibleConversion:
      throw BadValue(message);
    case ER_SERVER_SHUTDOWN:
    case ER_QUERY_INTERRUPTED:
    case ER_CONNECTION_KILLED:
    case ER_STATEMENT_TIMEOUT:
    case kMysqlQueryTimeout:
    case kMysqlIdleTimeout:
      throw Unavailable(message);
    default:
      if (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) throw Unavailable(message);
      throw Error(message);
  }
}

}  // namespace leasehold::source
