// The facts that people paste beside an error: variables, limits, and listings of ports.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "diagnose/clues.h"
#include "node/adapter.h"

namespace fc {

// Keeps a bounded amount, however much it reads.
class Ticket {
 public:
  void add_line(std::string_view line);
  void add_clues(Clues& clues) const;

 private:
  // What one run of ibstat, ibstatus or ibv_devinfo printed.
  using Listing = std::vector<Adapter>;

  void read_variables(std::string_view line);
  void read_startup(std::string_view line);
  void read_listing(std::string_view line);
  void start_adapter(std::string_view name, std::optional<uint32_t> port);
  void add_setting_clues(Clues& clues) const;
  void add_listing_clues(Clues& clues, const Listing& listing) const;

  Environment variables_;
  Strings providers_;
  std::string intel_release_;
  std::optional<uint64_t> memlock_;
  bool expects_memlock_ = false;
  std::vector<Listing> listings_;
  bool listing_is_open_ = false;
};

}  // namespace fc
