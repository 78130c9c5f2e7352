#include <sys/socket.h>

#include <cstdlib>
#include <filesystem>

#include "../unit/stepd/relay_fixture.h"
#include "targets.h"

namespace fc::fuzz {

// The input is all that a hostile agent writes to root.
void relay(std::string_view input) {
  std::string spool = "/tmp/fabric-check-fuzz.XXXXXX";
  require(mkdtemp(spool.data()) != nullptr, "there is a spool");
  const auto root = Relay::start(step_in(spool), obliging_slurm());
  const Fd line = root->take_agent_files().relay;
  write_all(line.get(), input);
  shutdown(line.get(), SHUT_WR);
  while (read_frame(line.get())) continue;
  root->finish();
  const std::string log = read_file(spool + "/log", mib).text;
  require(log.empty() || printable(log, mib) == log.substr(0, log.size() - 1) + '?',
          "the log gets one printable line at most");
  for (const std::string& name : list_folder(spool)) {
    require(is_one_of(name, {"log", "fabric-check"}), "no socket or other file is left");
  }
  std::filesystem::remove_all(spool);
}

}  // namespace fc::fuzz
