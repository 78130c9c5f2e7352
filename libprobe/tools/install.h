// The other files of this installation, found from where this code is loaded.
#pragma once

#include <string>

namespace fc {

std::string installed_helper();
// Empty if the plugin is not installed.
std::string installed_plugin();

}  // namespace fc
