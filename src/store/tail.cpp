#include "store/tail.h"

#include <algorithm>

namespace leasehold::store::tail {
namespace {

// Less room than this is left unused. That also bounds the pieces of a tail that is often moved.
constexpr std::size_t kMinFragmentBytes = 256;

// Appends `bytes` as fragments, chained between `link` and `rest`.
void append_fragments(Log& log, Record owner, std::string_view bytes, char* link, Fragment rest) {
  const Queue queue = log.queue_of(owner);
  while (!bytes.empty()) {
    const std::size_t room = log.room(queue);
    const std::string_view part =
        room < kMinFragmentBytes ? bytes : bytes.substr(0, room - Fragment::kHeaderBytes);
    const Fragment piece{log.append(queue, Fragment::kHeaderBytes + part.size())};
    piece.write(owner, part);
    save(link, piece.data());
    link = piece.link();
    bytes.remove_prefix(part.size());
  }
  save(link, rest.data());
}

}  // namespace

void write(Log& log, Record record, std::string_view bytes) {
  if (!record.shape().fragmented()) return overwrite(record, bytes);
  append_fragments(log, record, bytes, record.body(), Fragment{nullptr});
}

void overwrite(Record record, std::string_view bytes) {
  if (!record.shape().fragmented()) {
    bytes.copy(record.body(), bytes.size());
    return;
  }
  for (Fragment piece = Fragment::first_of(record); piece; piece = piece.next()) {
    bytes.remove_prefix(bytes.copy(piece.payload(), piece.payload_bytes()));
  }
}

void release(Log& log, Record record) {
  for (Fragment piece = Fragment::first_of(record); piece;) {
    const Fragment next = piece.next();
    log.release(piece.data(), piece.total_bytes());
    piece = next;
  }
}

void adopt(Record record) {
  for (Fragment piece = Fragment::first_of(record); piece; piece = piece.next()) {
    piece.set_owner(record);
  }
}

void move(Log& log, Fragment fragment) {
  char* link = fragment.owner().body();
  while (load<char*>(link) != fragment.data()) link = Fragment{load<char*>(link)}.link();
  append_fragments(log, fragment.owner(), {fragment.payload(), fragment.payload_bytes()}, link,
                   fragment.next());
  log.release(fragment.data(), fragment.total_bytes());
}

}  // namespace leasehold::store::tail
