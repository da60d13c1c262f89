#pragma once

#include <cstdint>

#include "cache/call.h"
#include "cache/guarding.h"

// Where requests tell what their keys are used for. None of it changes an answer.
namespace leasehold::cache {

enum class WriteVerb : std::uint8_t { set, add, refused_add };

// Before a `set` or an `add` has its effect. True if it stores a value that may be stale and that
// nothing will cut short: then call note_doubtful_value() afterwards.
bool trace_write(const Call& call, const SpentMiss& spent, Verdict verdict, WriteVerb verb);
void note_doubtful_value(const Call& call);

void trace_miss(const Call& call);
void trace_delete(const Call& call);
// Of a value that is present, by any other means than `set` and arithmetic.
void trace_update(const Call& call);
void trace_arithmetic(const Call& call);

}  // namespace leasehold::cache
