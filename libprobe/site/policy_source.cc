#include "site/policy_source.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "input/input.h"

namespace fc {

Environment own_environment() { return Environment(environ); }

Result<SitePolicy> read_site_policy(const fabricprobe::PolicyChoice& choice) {
  SitePolicy site;
  if (choice.file.empty()) {
    if (const auto line = SlurmFiles(own_environment()).plugin_line()) {
      site.add_arguments(line->arguments);
    }
    site.add_file(std::nullopt);
    return site;
  }
  const auto text = read_input(choice.file, max_policy_size);
  if (!text) return text.failure();
  site.set_path(choice.file);
  site.add_text(*text, input_name(choice.file));
  return site;
}

Result<SitePolicy> read_valid_policy(const fabricprobe::PolicyChoice& choice) {
  auto site = read_site_policy(choice);
  if (site && !site->errors().empty()) return Failure{join(site->errors(), "\n  ")};
  return site;
}

std::string node_name(const fabricprobe::PolicyChoice& choice) {
  constexpr size_t longest = 255;
  if (!choice.node.empty()) return printable(choice.node, longest);
  const std::string slurm_name = printable(own_environment().get("SLURMD_NODENAME"), longest);
  utsname system{};
  uname(&system);
  return slurm_name.empty() ? printable(before(system.nodename, '.'), longest) : slurm_name;
}

}  // namespace fc
