#include "policy/policy.h"
#include "policy/site_policy.h"
#include "targets.h"

namespace fc::fuzz {
namespace {

void use_site(const SitePolicy& site) {
  std::ranges::for_each(site.errors(), require_printable);
  require(site.errors().size() <= 10, "there are ten errors at most");
  const Policy resolved = site.resolve("ib", "cn017");
  require(resolved.timeout >= 1 && resolved.timeout <= 3600, "Timeout is within its bounds");
  require(resolved.mode == Mode::off || resolved.disable || site.checks_some_partition(),
          "a partition that is checked is not overlooked");
  for (const PolicyKey& key : policy_keys()) key.show(resolved);
}

void use_option(std::string_view value) {
  const auto option = parse_option(value);
  if (!option) return require_printable(option.failure().message);
  const Policy strict{.mode = Mode::enforce, .user_override = false};
  const Policy applied = apply_option(strict, *option, false);
  require(applied.mode >= strict.mode && applied.depth >= strict.depth && applied.skip.empty(),
          "no option weakens a policy that forbids it");
}

}  // namespace

// The input is a policy file, the plugin's arguments, and the value of --fabric-check.
void policy(std::string_view input) {
  SitePolicy from_file;
  from_file.add_text(input, "site.conf");
  use_site(from_file);
  SitePolicy from_arguments;
  from_arguments.add_arguments(split(input, " \n"));
  use_site(from_arguments);
  use_option(input);
}

}  // namespace fc::fuzz
