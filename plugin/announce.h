// The deciding node tells the user, the log and the controller what became of the step.
#pragma once

#include "relay_client.h"
#include "step.h"

namespace fc {

struct Announcer {
  const Step& step;
  const Strings& names;
  std::string program;
  Deadline started;
  RelayClient& relay;

  void operator()(const Verdict& verdict) const;
};

}  // namespace fc
