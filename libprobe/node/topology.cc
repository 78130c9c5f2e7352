#include "node/topology.h"

namespace fc {
namespace {

// Gb/s after line coding, which costs a fifth in the first two generations.
double bandwidth(const PcieLink& link) {
  return link.lanes * link.speed * (link.speed < 8 ? 0.8 : 128.0 / 130.0);
}

}  // namespace

Findings check_pcie(const NodeFacts& node) {
  Findings out;
  for (const Adapter& adapter : node.adapters) {
    double needed = 0;
    for (const Port& port : adapter.ports) {
      if (port.is_active()) needed = std::max(needed, port.rate.value_or(0));
    }
    // A card in an older slot is fine as long as the slot keeps up with the port.
    const double trained = bandwidth(adapter.pcie);
    if (trained == 0 || trained >= needed || trained >= bandwidth(adapter.best_pcie)) continue;
    const auto describe = [](const PcieLink& link) {
      return cat('x', link.lanes, " at ", format_decimal(link.speed), " GT/s");
    };
    raise(out, "topology.pcie", adapter.name, static_cast<int64_t>(trained), format_decimal(needed))
        .note(cat("it trained to ", describe(adapter.pcie), "; the card can do ",
                  describe(adapter.best_pcie)));
  }
  return out;
}

}  // namespace fc
