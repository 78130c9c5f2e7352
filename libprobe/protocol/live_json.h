// The probe's language: one JSON object on each line.
#pragma once

#include "protocol/live.h"

namespace fc {

// Asks the probe to be one end of the test paths, and to serve them until it is killed.
struct PathEnd {
  uint32_t node = 0;
  // "tcp", "ucx" or "ofi"
  std::string transport;
  uint16_t lowest_port = 0;
  ProbeRequest libraries;
  FC_MEMBERS(node, transport, lowest_port, libraries)
};

// Asks it to send a small and a large message to each target, or with none, for a sign of life.
struct PathOrder {
  Strings targets;
  // How many of the targets must be reached.
  uint32_t needed = 1;
  FC_MEMBERS(targets, needed)
};

// A test message starts with this label, which its receiver passes on.
struct Arrival {
  uint32_t from = 0;
  uint32_t path = 0;
  uint32_t needed = 1;
  bool large = false;
  FC_MEMBERS(from, path, needed, large)
};

struct PathEvent {
  std::string address;
  std::string failure;
  std::optional<Arrival> arrival;
  bool alive = false;
  FC_MEMBERS(address, failure, arrival, alive)
};

template <class T>
std::string to_json_line(const T& value);
template <class T>
std::optional<T> from_json_line(std::string_view line);
// Nothing for JSON that a library has printed by itself.
std::optional<LiveFacts> parse_live_facts(std::string_view line);

}  // namespace fc
