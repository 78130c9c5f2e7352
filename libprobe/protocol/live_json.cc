#include "protocol/live_json.h"

#include "base/json.h"

namespace fc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OfiRequest, library, wanted, included, excluded, needless_files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProbeRequest, memlock, verbs_library, verbs_adapters, ofi,
                                   ucx_library, skip_ucx, pmix_library)
NLOHMANN_JSON_SERIALIZE_ENUM(VerbsDevice::Stage, {{VerbsDevice::Stage::unlisted, "unlisted"},
                                                  {VerbsDevice::Stage::listed, "listed"},
                                                  {VerbsDevice::Stage::opened, "opened"},
                                                  {VerbsDevice::Stage::usable, "usable"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VerbsDevice, adapter, stage, error, refused_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VerbsAnswer, devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OfiAnswer, load_error, version, providers, provider, domain,
                                   endpoint_error, why_missing, has_any_provider)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UcxResource, transport, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UcxAnswer, load_error, version, transports_asked, resources,
                                   unfiltered, context_error, worker_error, address_length,
                                   shm_per_rank)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PmixAnswer, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveFacts, verbs, ofi, ucx, pmix, libraries, is_complete)

std::string to_json_line(const ProbeRequest& request) { return json_text(request); }
std::string to_json_line(const LiveFacts& facts) { return json_text(facts); }

std::optional<ProbeRequest> parse_probe_request(std::string_view line) {
  return json_as<ProbeRequest>(parse_json(line));
}

std::optional<LiveFacts> parse_live_facts(std::string_view line) {
  return json_as<LiveFacts>(parse_json(line));
}

}  // namespace fc
