#include "protocol/memcached/request.h"

namespace leasehold::memcached {

KeptRequest::KeptRequest(const Request& request) {
  request_.kind = request.kind;
  request_.closes = request.closes;
  request_.format = request.format;
  request_.command = request.command;
  request_.argument = request.argument;
  request_.number = request.number;

  const std::array borrowed{&request_.command.key, &request_.command.value, &request_.argument,
                            &request_.format.opaque_token};
  for (const std::string_view* view : borrowed) bytes_ += *view;
  std::string_view rest = bytes_;
  for (std::string_view* view : borrowed) {
    *view = rest.substr(0, view->size());
    rest.remove_prefix(view->size());
  }
}

}  // namespace leasehold::memcached
