#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace leasehold::net {
namespace {

// Empties OpenSSL's error queue into an exception. The oldest entry is the root cause.
void require_tls(bool succeeded, const std::string& attempt) {
  if (succeeded) return;
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  const char* reason = ERR_reason_error_string(code);
  const std::string cause = ERR_SYSTEM_ERROR(code)
                                ? std::generic_category().message(ERR_GET_REASON(code))
                                : (reason != nullptr ? reason : "unknown error");
  throw std::runtime_error("cannot " + attempt + ": " + cause);
}

}  // namespace

TlsContext::TlsContext(const TlsOptions& options)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  require_tls(context != nullptr, "start OpenSSL");
  SSL_CTX_set_min_proto_version(context, options.only_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
  // The protocols above mark the end of each request, so a missing close_notify hides nothing.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF |
                                   SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  // Sessions resume from tickets, which cost the server no memory.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  static constexpr unsigned char kSessionContext[] = "leasehold";
  SSL_CTX_set_session_id_context(context, kSessionContext, sizeof(kSessionContext));
  // An encrypted key is an error, not a prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  const std::string& chain = options.certificate_chain;
  const std::string& key = options.private_key.empty() ? chain : options.private_key;
  require_tls(SSL_CTX_use_certificate_chain_file(context, chain.c_str()) == 1,
              "use the TLS certificate " + chain);
  require_tls(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                  SSL_CTX_check_private_key(context) == 1,
              "use the TLS key " + key);
  if (!options.ciphers.empty()) {
    require_tls(SSL_CTX_set_cipher_list(context, options.ciphers.c_str()) == 1,
                "use the TLS ciphers " + options.ciphers);
  }
  if (!options.authorities.empty()) {
    require_tls(SSL_CTX_load_verify_file(context, options.authorities.c_str()) == 1,
                "use the TLS authorities " + options.authorities);
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(options.authorities.c_str()));
  }
  if (options.request_certificate || options.require_certificate) {
    const int strictness = options.require_certificate ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | strictness, nullptr);
  }
}

TlsStream::TlsStream(const TlsContext& context, int descriptor)
    : ssl_(SSL_new(context.context_.get()), SSL_free), descriptor_(descriptor) {
  if (!ssl_ || SSL_set_fd(ssl_.get(), descriptor) != 1) throw std::bad_alloc();
  SSL_set_accept_state(ssl_.get());
}

Event TlsStream::read(std::span<char> room) {
  std::size_t size = 0;
  const bool succeeded = SSL_read_ex(ssl_.get(), room.data(), room.size(), &size) == 1;
  const Event::Kind kind = succeeded ? Event::Kind::data : classify_error();
  awaits_writable_ = kind == Event::Kind::writable;
  established_ = established_ || SSL_is_init_finished(ssl_.get()) == 1;
  return {descriptor_, kind, {room.data(), size}};
}

std::uint64_t TlsStream::bytes_received() const {
  return BIO_number_read(SSL_get_rbio(ssl_.get()));
}

void TlsStream::write(Send& send) {
  for (const iovec& piece : send.pieces) {
    std::string_view rest(static_cast<const char*>(piece.iov_base), piece.iov_len);
    while (!rest.empty()) {
      std::size_t size = 0;
      if (SSL_write_ex(ssl_.get(), rest.data(), rest.size(), &size) != 1) {
        if (classify_error() != Event::Kind::writable) send.result = -EPIPE;
        return;
      }
      rest.remove_prefix(size);
      send.result += static_cast<std::ptrdiff_t>(size);
    }
  }
}

void TlsStream::send_close_notify() {
  if (!established_ || broken_) return;
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

Event::Kind TlsStream::classify_error() {
  switch (SSL_get_error(ssl_.get(), 0)) {
    case SSL_ERROR_WANT_READ:
      return Event::Kind::readable;
    case SSL_ERROR_WANT_WRITE:
      return Event::Kind::writable;
    case SSL_ERROR_ZERO_RETURN:
      return Event::Kind::end;
    case SSL_ERROR_SSL:
      failure_ = ERR_reason_error_string(ERR_peek_error());
      [[fallthrough]];
    default:
      ERR_clear_error();
      broken_ = true;
      return Event::Kind::error;
  }
}

}  // namespace leasehold::net
