#pragma once

#include <cstddef>
#include <cstdint>

// Feeds one connection's bytes to the parser, and answers every request. Aborts when a limit is
// broken, when anything is served before login, or when splitting the bytes changes the outcome.
// `opening` goes before the bytes, to steer them into one protocol.
void fuzz_wire(const char* opening, const std::uint8_t* data, std::size_t size);
