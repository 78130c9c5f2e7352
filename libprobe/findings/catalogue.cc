#include "findings/catalogue.h"

#include "base/text.h"

namespace fc {

std::string_view name_of(Level level) {
  constexpr std::array<std::string_view, 3> names{"note", "warning", "error"};
  return names.at(static_cast<size_t>(level));
}

std::optional<FindingId> FindingId::named(std::string_view name) {
  for (FindingId id; id.index_ < catalogue.size(); ++id.index_) {
    if (id.name() == name) return id;
  }
  return std::nullopt;
}

std::string_view FindingId::title() const {
  const std::string_view text = entry().explanation;
  return text.substr(0, std::min(text.find(". "), text.size() - 1));
}

std::vector<std::string_view> finding_and_group_names() {
  std::vector<std::string_view> names;
  for (const CatalogueEntry& entry : catalogue) {
    add_once(names, before(entry.name, '.'));
    names.push_back(entry.name);
  }
  return names;
}

}  // namespace fc
