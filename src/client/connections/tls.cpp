#include "client/connections/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <array>
#include <new>
#include <stdexcept>
#include <system_error>

namespace leasehold::client {
namespace {

std::string openssl_reason() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::system_category().message(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason ? reason : "the server closed the connection";
}

}  // namespace

TlsContext::TlsContext(const Tls& options)
    : context_{SSL_CTX_new(TLS_client_method()), SSL_CTX_free}, server_name_{options.server_name} {
  SSL_CTX* const context = context_.get();
  if (!context) throw std::bad_alloc{};
  const auto check = [](int outcome, const std::string& file) {
    if (outcome != 1) throw std::invalid_argument{"cannot use '" + file + "': " + openssl_reason()};
  };
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (options.ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    check(SSL_CTX_load_verify_file(context, options.ca_file.c_str()), options.ca_file);
  }
  if (!options.certificate_file.empty() || !options.key_file.empty()) {
    const std::string& certificate = options.certificate_file;
    const std::string& key = options.key_file.empty() ? certificate : options.key_file;
    check(SSL_CTX_use_certificate_chain_file(context, certificate.c_str()), certificate);
    check(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), key);
  }
}

template <class Call>
void TlsStream::drive(Call call, Milliseconds grace) {
  SSL* const session = session_.get();
  std::array<char, 16384> bytes;
  while (true) {
    ERR_clear_error();
    const int error = SSL_get_error(session, call(session));
    if (error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ) {
      const long verification = SSL_get_verify_result(session);
      const std::string reason = openssl_reason();
      socket_.fail("TLS: " + (verification == X509_V_OK
                                  ? reason
                                  : X509_verify_cert_error_string(verification)));
    }
    std::size_t count = 0;
    while (BIO_read_ex(SSL_get_wbio(session), bytes.data(), bytes.size(), &count) == 1) {
      socket_.send({bytes.data(), count});
    }
    if (error == SSL_ERROR_NONE) return;
    count = socket_.receive(bytes, grace);
    if (BIO_write_ex(SSL_get_rbio(session), bytes.data(), count, &count) != 1) {
      throw std::bad_alloc{};
    }
  }
}

TlsStream::TlsStream(const TlsContext& context, Socket& socket)
    : socket_{socket}, session_{SSL_new(context.context_.get()), SSL_free} {
  SSL* const session = session_.get();
  if (!session) throw std::bad_alloc{};
  SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  const std::string& name =
      context.server_name_.empty() ? socket.address().host : context.server_name_;
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) != 1) {
    if (SSL_set1_host(session, name.c_str()) != 1) socket.fail("TLS: bad server name");
    SSL_set_tlsext_host_name(session, name.c_str());
  }
  drive(SSL_connect, {});
}

void TlsStream::send(std::string_view bytes) {
  std::size_t count = 0;
  drive([&](SSL* session) { return SSL_write_ex(session, bytes.data(), bytes.size(), &count); },
        {});
}

std::size_t TlsStream::receive(std::span<char> space, Milliseconds grace) {
  std::size_t count = 0;
  drive([&](SSL* session) { return SSL_read_ex(session, space.data(), space.size(), &count); },
        grace);
  return count;
}

}  // namespace leasehold::client
