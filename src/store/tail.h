#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

#include "store/log.h"
#include "store/record.h"

// The part of a value that lies in the log: inside its record, or in a chain of fragments.
namespace leasehold::store::tail {

// Copies the tail to `to`, and returns the copy.
[[nodiscard]] inline std::string_view read(Record record, char* to) {
  const Record::Shape shape = record.shape();
  if (shape.fragmented()) {
    char* end = to;
    for (Fragment piece = Fragment::first_of(record); piece; piece = piece.next()) {
      end = std::copy_n(piece.payload(), piece.payload_bytes(), end);
    }
  } else {
    std::memcpy(to, record.body(), shape.tail_bytes());
  }
  return {to, shape.tail_bytes()};
}

// Gives a new record its tail, appending any fragments to the record's queue.
void write(Log& log, Record record, std::string_view bytes);
// Replaces a tail with one of the same length.
void overwrite(Record record, std::string_view bytes);
// Makes holes of the fragments.
void release(Log& log, Record record);
// Tells the fragments where their record now is.
void adopt(Record record);
// Moves one fragment to the end of its queue.
void move(Log& log, Fragment fragment);

}  // namespace leasehold::store::tail
