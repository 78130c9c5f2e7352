// Follows Open MPI's own selection of components, on the answers of its UCX and libfabric.
#pragma once

#include <optional>
#include <string>

#include "facts/facts.h"

namespace fc {

constexpr const char* default_tcp_exclude = "127.0.0.1/8,sppp";

// Whether the library's answer could change the choice. If not, it is not worth loading.
bool ucx_could_matter(const Facts& facts);
bool libfabric_could_matter(const Facts& facts);

// "ucx", "cm" or "ob1"; empty if none is usable; no answer if that is not known.
std::optional<std::string> choose_pml(const Facts& facts);

bool has_psm2_mtl(const Facts& facts);
bool is_rdma_btl(const std::string& name);
bool may_use_rdma_btl(const Facts& facts);
// The interfaces that btl_tcp_if_include and btl_tcp_if_exclude leave.
Strings tcp_btl_interfaces(const Facts& facts);

}  // namespace fc
