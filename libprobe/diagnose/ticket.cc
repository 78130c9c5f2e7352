#include "diagnose/ticket.h"

#include <array>
#include <utility>

#include "program/mpi_library.h"
#include "protocol/live.h"

namespace fc {
namespace {

constexpr size_t max_listings = 256;
constexpr size_t max_items = 64;
constexpr size_t max_value = 200;

constexpr std::array watched_variables{
    "I_MPI_FABRICS", "I_MPI_OFA_ADAPTER_NAME", "I_MPI_OFI_PROVIDER", "I_MPI_PMI_LIBRARY",
    "FI_PROVIDER",   "SLURM_MPI_TYPE",         "UCX_NET_DEVICES",    "UCX_TLS"};

// The first word of `text`, without quotes or the punctuation of a sentence around it.
std::string first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\"'"), text.size()));
  text = text.substr(0, text.find_first_of(" \t\r\"'`)"));
  return printable(text.substr(0, text.find_last_not_of(".,;") + 1), max_value);
}

// From NAME=VALUE, `setenv NAME VALUE` and mpirun's `-genv NAME VALUE`.
std::optional<std::string> value_in(std::string_view line, std::string_view name) {
  size_t at = line.find(name);
  // FI_PROVIDER is also the end of I_MPI_OFI_PROVIDER.
  while (at != std::string_view::npos && at > 0 &&
         (is_letter(line[at - 1]) || line[at - 1] == '_')) {
    at = line.find(name, at + 1);
  }
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view head = line.substr(0, at);
  const std::string_view tail = line.substr(at + name.size());
  if (contains(head, "#export") || contains(head, "# export")) return std::nullopt;
  if (trim(head).ends_with("unset")) return "";
  if (starts_with_any(tail, {"= ", "=\r"})) return "";
  if (trim(tail).starts_with('=')) return first_word(trim(tail).substr(1));
  if (trim(head).ends_with("env") && tail.starts_with(' ')) return first_word(tail);
  return std::nullopt;
}

PortState state_in(std::string_view text) {
  const std::string words = lower(text);
  if (contains(words, "active")) return PortState::active;
  if (contains(words, "init")) return PortState::init;
  if (contains(words, "armed")) return PortState::armed;
  return contains(words, "down") ? PortState::down : PortState::unknown;
}

// ConnectX-4 and -5 are sold for FDR too, so a lower rate is a hint and no more.
bool is_below_edr(const Adapter& adapter, const Port& port) {
  constexpr double edr = 100;
  return is_one_of(adapter.model, {"MT4115", "MT4119", "MT4121", "MT4123", "MT4129"}) &&
         port.technology != Technology::ethernet && port.rate.value_or(edr) < edr;
}

std::string describe(const Port& port) {
  return cat(port.name(), " is ", port.state == PortState::init ? "initializing" : "down",
             port.physical_state.empty() ? "" : ", with physical state " + port.physical_state);
}

std::string core_provider(std::string_view provider) { return lower(before(provider, ';')); }

}  // namespace

void Ticket::add_line(std::string_view line) {
  read_variables(line);
  read_startup(line);
  read_listing(line);
}

void Ticket::read_variables(std::string_view line) {
  if (!contains(line, "_")) return;
  for (const char* name : watched_variables) {
    if (const auto value = value_in(line, name)) variables_.set(name, *value);
  }
}

void Ticket::read_startup(std::string_view line) {
  const std::string provider = core_provider(first_word(after(line, "libfabric provider: ")));
  if (!provider.empty() && providers_.size() < max_items) add_once(providers_, provider);

  for (const char* marker : {"MPI Library, Version ", "Intel MPI ", "/impi/", "IntelMPI "}) {
    const std::string release = first_word(before(after(line, marker), '/'));
    if (Version::parse(release).is_known()) intel_release_ = release;
  }

  // `ulimit -l` answers on the next line, and `ulimit -a` on the same. Both count in KiB.
  const std::string_view text = trim(line);
  const bool follows_question = std::exchange(expects_memlock_, text.ends_with("ulimit -l"));
  const auto limit =
      to_number<uint32_t>(follows_question ? text : trim(after(text, "kbytes, -l)")));
  if (limit) memlock_ = *limit * kib;
}

void Ticket::start_adapter(std::string_view name, std::optional<uint32_t> port) {
  const std::string adapter = first_word(name);
  // ibstatus repeats the adapter for each port. Any other repeat is the next node's listing.
  const auto is_repeat = [&](const Adapter& known) {
    return known.name == adapter && (!port || *port == 1);
  };
  if (!listing_is_open_ || std::ranges::any_of(listings_.back(), is_repeat)) {
    listing_is_open_ = listings_.size() < max_listings;
    if (listing_is_open_) listings_.emplace_back();
  }
  listing_is_open_ = listing_is_open_ && listings_.back().size() < max_items;
  if (!listing_is_open_) return;
  Adapter& added = listings_.back().emplace_back(Adapter{.name = adapter});
  if (port) added.ports.push_back({.adapter = adapter, .number = *port});
}

void Ticket::read_listing(std::string_view line) {
  // Mail quotes a listing with ">".
  line = trim(line.substr(std::min(line.find_first_not_of("> \t"), line.size())));
  if (line.starts_with("CA '")) return start_adapter(after(line, "'"), std::nullopt);
  if (line.starts_with("hca_id:")) return start_adapter(after(line, ":"), std::nullopt);
  if (line.starts_with("Infiniband device '")) {
    return start_adapter(after(line, "'"), to_number<uint32_t>(first_word(after(line, " port "))));
  }
  if (!listing_is_open_) return;
  if (contains(line, "ibstat") || contains(line, "ibv_devinfo")) listing_is_open_ = false;

  Adapter& adapter = listings_.back().back();
  const std::string key = lower(before(line, ':').substr(0, max_value));
  const std::string value = printable(trim(after(line, ":")), max_value);
  const auto number = to_number<uint32_t>(key == "port" ? value : cat(after(key, "port ")));
  if (number && adapter.ports.size() < max_items) {
    adapter.ports.push_back({.adapter = adapter.name, .number = *number});
  }
  if (key == "ca type") adapter.model = value;
  if (adapter.ports.empty()) return;
  Port& port = adapter.ports.back();
  if (key == "state") port.state = state_in(value);
  if (is_one_of(key, {"physical state", "phys state"})) port.physical_state = value;
  if (key == "rate") port.rate = leading_decimal(value);
  if (is_one_of(key, {"link layer", "link_layer"}) && value == "Ethernet") {
    port.technology = Technology::ethernet;
  }
}

void Ticket::add_setting_clues(Clues& clues) const {
  const auto add_if = [&](bool holds, std::string_view clue, const char* variable) {
    if (holds) clues.try_emplace(clue, Sighting{variables_.setting(variable)});
  };
  for (const char* name : {"I_MPI_OFI_PROVIDER", "FI_PROVIDER"}) {
    add_if(core_provider(variables_.get(name)) == "mlx", "mlx", name);
    add_if(is_tcp_provider(core_provider(variables_.get(name))), "tcp-by-name", name);
  }
  for (const char* name : {"SLURM_MPI_TYPE", "I_MPI_PMI_LIBRARY"}) {
    add_if(contains(base_name(variables_.get(name)), "pmix"), "pmix", name);
  }
  const std::string_view fabrics = variables_.get("I_MPI_FABRICS");
  add_if(fabrics == "shm", "shm-only", "I_MPI_FABRICS");
  add_if(fabrics.ends_with("ofa"), "ofa", "I_MPI_FABRICS");
  const Strings transports = split(variables_.get("UCX_TLS"), ",");
  const auto is_local = [](const std::string& transport) {
    return is_one_of(transport, {"self", "sm", "shm", "mm", "posix", "sysv", "cma", "knem"});
  };
  add_if(!transports.empty() && std::ranges::all_of(transports, is_local), "local-transports",
         "UCX_TLS");

  const std::string wanted = core_provider(variables_.get("I_MPI_OFI_PROVIDER"));
  const std::string allowed = lower(variables_.get("FI_PROVIDER"));
  if (!wanted.empty() && !allowed.empty() &&
      has(split(allowed, "^,;"), wanted) == allowed.starts_with('^')) {
    clues["provider-conflict"].text =
        cat(variables_.setting("I_MPI_OFI_PROVIDER"), " and ", variables_.setting("FI_PROVIDER"));
  }
}

void Ticket::add_listing_clues(Clues& clues, const Listing& listing) const {
  const auto add = [&](std::string_view clue, std::string text) {
    clues.try_emplace(clue, Sighting{std::move(text)});
  };
  const bool has_active = std::ranges::any_of(listing, [](const Adapter& adapter) {
    return std::ranges::any_of(adapter.ports, &Port::is_active);
  });
  const Strings named = split(variables_.get("UCX_NET_DEVICES"), ",");
  Strings names;
  for (const Adapter& adapter : listing) {
    add_once(names, adapter.name);
    for (const Port& port : adapter.ports) {
      const bool is_needed = !has_active || has(named, port.name());
      if (port.state == PortState::down)
        add(is_needed ? "port-down" : "spare-port", describe(port));
      if (port.state == PortState::init && is_needed) add("port-init", describe(port));
      if (!port.is_active()) continue;
      add("port-active", port.name() + " is active");
      if (port.rate && is_below_edr(adapter, port)) {
        add("port-slow", cat(port.name(), " runs at ", format_decimal(*port.rate), " Gb/s, and an ",
                             adapter.model, " can usually do 100 or more"));
      }
    }
  }
  const std::string_view wanted = variables_.get("I_MPI_OFA_ADAPTER_NAME");
  if (!wanted.empty() && (!has(names, wanted) || names.size() > 1)) {
    add("adapter-absent", cat(variables_.setting("I_MPI_OFA_ADAPTER_NAME"),
                              ", and a listing shows ", printable(join(names, ", "), max_value)));
  }
}

void Ticket::add_clues(Clues& clues) const {
  add_setting_clues(clues);
  for (const Listing& listing : listings_) add_listing_clues(clues, listing);
  // A port in INIT explains more than the unused one beside it.
  if (clues.contains("port-init") && listings_.size() == 1) clues.erase("port-down");

  const std::string providers = "libfabric provider: " + join(providers_, ", ");
  if (providers_.size() > 1) clues["mixed-providers"].text = printable(providers, max_value);
  if (providers_.size() == 1 && is_tcp_provider(providers_.front())) {
    clues["tcp-provider"].text = providers;
  }
  if (!intel_release_.empty()) {
    const bool is_old = Version::parse(intel_release_) < Version{2019};
    clues[is_old ? "old-intel" : "new-intel"].text = "Intel MPI " + intel_release_;
  }
  // RDMA jobs have failed at limits up to this one.
  if (memlock_ && *memlock_ <= 64 * mib) {
    clues["small-memlock"].text = "ulimit shows " + format_size(*memlock_);
  }
}

}  // namespace fc
