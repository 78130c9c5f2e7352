#include "checks/summary.h"

#include <functional>

namespace fc {
namespace {

constexpr size_t max_value_length = 200;
constexpr size_t max_variants = 6;
constexpr size_t max_values = 24;
constexpr size_t max_traits = 96;
constexpr size_t max_addresses = 2500;
constexpr size_t max_lost_paths = 1024;

template <class T>
void merge_sorted(std::vector<T>& into, const std::vector<T>& more) {
  std::vector<T> both;
  both.reserve(into.size() + more.size());
  std::ranges::set_union(into, more, std::back_inserter(both));
  into = std::move(both);
}

// The entries of `map`, those with the most nodes first.
template <class Map, class Size>
std::vector<typename Map::iterator> by_popularity(Map& map, Size size_of) {
  std::vector<std::pair<size_t, typename Map::iterator>> sized;
  for (auto entry = map.begin(); entry != map.end(); ++entry)
    sized.emplace_back(size_of(entry->second), entry);
  std::ranges::stable_sort(sized, std::greater{}, [](const auto& pair) { return pair.first; });
  std::vector<typename Map::iterator> entries;
  for (const auto& [size, entry] : sized) entries.push_back(entry);
  return entries;
}

template <class Map, class Size>
void keep_most_popular(Map& map, size_t count, Size size_of) {
  if (map.size() <= count) return;
  const auto entries = by_popularity(map, size_of);
  for (size_t i = count; i < entries.size(); ++i) map.erase(entries[i]);
}

void fold_rare_variants(std::map<Finding, NodeSet>& findings) {
  std::map<FindingId, size_t> seen;
  std::map<Finding, NodeSet> kept;
  for (const auto& entry : by_popularity(findings, std::mem_fn(&NodeSet::size))) {
    const auto& [finding, nodes] = *entry;
    if (++seen[finding.id] <= max_variants) {
      kept[finding] |= nodes;
    } else {
      kept[{finding.id,
            finding.level,
            "more of the same, with other values,",
            {},
            {},
            {},
            finding.from_probe}] |= nodes;
    }
  }
  findings = std::move(kept);
}

// Duplicates stay. Of the rest, every node keeps the same pseudo-random share, so that two holders
// of an address that is kept still meet further up the tree.
void sample_addresses(std::map<std::string, std::vector<AddressUse>>& addresses) {
  const auto count = [&] {
    size_t total = 0;
    for (const auto& [name, uses] : addresses) total += uses.size();
    return total;
  };
  constexpr uint32_t golden_ratio = 0x9e3779b1;
  for (uint32_t share = UINT32_MAX / 2; share > 0 && count() > max_addresses; share /= 2) {
    for (auto& [name, uses] : addresses) {
      const std::vector<AddressUse> all = uses;
      std::erase_if(uses, [&](const AddressUse& use) {
        const auto holder = std::ranges::lower_bound(all, use.ip, {}, &AddressUse::ip);
        const bool is_duplicate = holder + 1 != all.end() && holder[1].ip == use.ip;
        return use.ip * golden_ratio > share && !is_duplicate;
      });
    }
  }
  keep_most_popular(addresses, max_values, [](const auto& uses) { return uses.size(); });
}

}  // namespace

void Summary::add_trait(const std::string& name, std::string_view value) {
  if (!value.empty())
    traits[printable(name, max_value_length)][printable(value, max_value_length)] |= nodes;
}

void Summary::merge(const Summary& other) {
  nodes |= other.nodes;
  for (const auto& [finding, holders] : other.findings) findings[finding] |= holders;
  for (const auto& [name, others] : other.traits) {
    Values& ours = traits[name];
    for (const auto& [value, holders] : others) ours[value] |= holders;
  }
  for (const auto& [name, uses] : other.addresses) merge_sorted(addresses[name], uses);
  merge_sorted(lost_paths, other.lost_paths);
}

void Summary::trim() {
  fold_rare_variants(findings);
  for (auto& [name, all] : traits) keep_most_popular(all, max_values, std::mem_fn(&NodeSet::size));
  // Only the traits that are named after hardware can be without number.
  std::map<std::string, Values> named;
  for (auto entry = traits.begin(); entry != traits.end();) {
    const auto current = entry++;
    if (starts_with_any(current->first, {trait::active_ports, trait::rate, trait::mtu}))
      named.insert(traits.extract(current));
  }
  keep_most_popular(named, max_traits, [](const Values& all) {
    size_t total = 0;
    for (const auto& [value, holders] : all) total += holders.size();
    return total;
  });
  traits.merge(named);
  sample_addresses(addresses);
  lost_paths.resize(std::min(lost_paths.size(), max_lost_paths));
}

const Values& Summary::values(const std::string& name) const {
  static const Values none;
  const auto found = traits.find(name);
  return found == traits.end() ? none : found->second;
}

NodeSet Summary::nodes_with(const std::string& name, const std::string& value) const {
  const Values& all = values(name);
  const auto found = all.find(value);
  return found == all.end() ? NodeSet{} : found->second;
}

NodeSet Summary::nodes_with(const std::string& name) const {
  NodeSet all;
  for (const auto& [value, holders] : values(name)) all |= holders;
  return all;
}

}  // namespace fc
