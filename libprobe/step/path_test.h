// Depth=connect: one node's test messages to and from its neighbours.
#pragma once

#include <optional>

#include "base/child.h"
#include "step/examiner.h"
#include "step/mailbox.h"

namespace fc {

// The helper goes on serving the neighbours until this object is destroyed.
class PathTest {
 public:
  PathTest(const Examiner& examiner, const Repair& repair, Mailbox& mailbox, uint8_t round);

  // The summary lists the paths to this node that lost a message.
  Summary run(const NodeSet& neighbours, Seconds window);

 private:
  Result<std::string> open_endpoint(Deadline deadline);
  NodeSet trade_addresses(const NodeSet& neighbours, const std::string& address, Deadline deadline);
  std::string targets_for(const std::string& address) const;
  std::optional<Failure> listen(const NodeSet& peers, Seconds wait, Summary& summary);

  const Examination& given_;
  const Facts* facts_;
  Mailbox& mailbox_;
  uint8_t round_;
  std::optional<Child> helper_;
  // As the report names it. It ends in a question mark if it only stands in for the job's own.
  std::string transport_;
  std::vector<Address> own_addresses_;
  bool uses_every_address_ = false;
};

}  // namespace fc
