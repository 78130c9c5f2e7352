// The plugin's own failures. None may harm a step, and each is one line in slurmd's log.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace fc {

enum class Trouble : uint8_t { hook, policy, socket, agent, request, state, log, controller };
constexpr Trouble last_value(Trouble /*unused*/) { return Trouble::controller; }
inline std::string_view name_of(Trouble trouble) {
  constexpr std::array names{"hook",    "policy", "socket", "agent",
                             "request", "state",  "log",    "controller"};
  return names.at(static_cast<size_t>(trouble));
}

void report(Trouble trouble, std::string_view what) noexcept;
// Those that this process has reported since the last call, for the metrics.
std::vector<Trouble> take_troubles();

}  // namespace fc
