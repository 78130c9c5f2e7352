#include "findings/verdict.h"

namespace fc {

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 6> names{"ok",      "warned",    "fixed",
                                                  "stopped", "would-fix", "would-stop"};
  return names.at(static_cast<size_t>(outcome));
}

}  // namespace fc
