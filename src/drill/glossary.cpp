#include "drill/glossary.h"

namespace leasehold::drill {

std::string_view explanation_of(client::Strategy strategy) {
  switch (strategy) {
    case client::Strategy::plain:
      return "Look-aside: every reader that misses queries the source and sets the key.";
    case client::Strategy::lock_key:
      return "One reader takes a lock and fills. Writers never look at the lock.";
    case client::Strategy::version_check:
      return "Every reader that misses queries. An older version cannot replace a newer.";
    case client::Strategy::versioned_keys:
      return "Every reader that misses queries. A write moves readers to a new key.";
    case client::Strategy::redis_token:
      return "One reader puts a token in Redis and fills if it is still there. Others poll.";
    case client::Strategy::meta_leases:
      return "One reader wins memcached's placeholder, which a write deletes. Others poll.";
    case client::Strategy::leases:
      return "Leasehold grants one reader a lease, which a write voids. Others wait for it.";
  }
  return "";
}

bool allows_stale_sets(client::Strategy strategy) {
  return strategy == client::Strategy::plain || strategy == client::Strategy::lock_key;
}

}  // namespace leasehold::drill
