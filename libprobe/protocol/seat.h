// The seat is the packet socket between slurmstepd and the agent of one launch's ranks.
//
// Root sends each rank's connection over it, with the number of MPI programs that the rank has
// started before. The agent sends its last words, and withdraws them with a lone line end.
#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace fc {

constexpr size_t max_last_words = 4 * kib;

template <class Record>
std::string_view bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

// Neither waits. `descriptor` may be empty.
bool send_with(const Fd& socket, std::string_view bytes, const Fd& descriptor);
// Appends to `bytes`, and keeps a descriptor if one comes. False at the end of the stream.
bool receive_with(const Fd& socket, std::string& bytes, Fd& descriptor);

}  // namespace fc
