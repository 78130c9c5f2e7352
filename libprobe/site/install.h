// The other files of this installation, found from where this code is loaded.
#pragma once

#include <string>

namespace fc {

// The folder of the agent, the probe and the preloaded libraries.
std::string installed_libexec();
inline std::string installed_helper() { return installed_libexec() + "/fabric-check-probe"; }
// Empty if the plugin is not installed.
std::string installed_plugin();

}  // namespace fc
