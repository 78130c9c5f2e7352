#include "site/capture.h"

#include "step/captures.h"
#include "targets.h"

namespace fc::fuzz {

void capture(std::string_view input) {
  const auto node = parse_capture(input);
  if (!node) return require_printable(node.failure().message);
  const auto again = parse_capture(write_capture(*node));
  require(again && *again == *node, "a capture reads back the same");
  const auto promise = [](const std::string&) { return Policy{.fabric = Fabric::rdma}; };
  require_clean_report(compare_captures({*node, *node, {}}, promise), {node->name, "n2", "n3"});
}

}  // namespace fc::fuzz
