// Carries bytes between the slurmstepds of one step, over Slurm's own slurm_forward_data.
#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "step.h"

namespace fc {

// Only one thread may receive, but any may send or close.
class Carrier {
 public:
  // Listens at once: what arrives early waits in the kernel, and so needs no second try.
  explicit Carrier(const Step& step);

  // Waits for bytes from a Slurm daemon. Nothing once the carrier is closed.
  std::optional<std::string> receive() const;
  // Can block for Slurm's MessageTimeout. Returns the nodes that were not reached.
  NodeSet send(const NodeSet& to, const Strings& names, std::string_view bytes) const;
  // Also removes the socket's file.
  void close() const;

 private:
  // With %n in it, if the spool's path has that.
  std::string address_;
  std::string path_;
  uid_t daemon_user_;
  Fd listener_;
};

}  // namespace fc
