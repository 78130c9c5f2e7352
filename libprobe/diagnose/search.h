// Finds any number of fixed texts in one pass, with Vectorscan or Hyperscan.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/text.h"

struct hs_database;

namespace fc {

class TextSearch {
 public:
  // Takes the position of the text in the list, and where it ends in what is searched.
  using Visitor = std::function<void(size_t which, size_t end)>;

  // Fails if the library is not installed, or cannot run on this processor.
  static Result<TextSearch> prepare(const Strings& texts);

  // Visits each place in the order of their ends.
  void search(std::string_view haystack, Visitor visit) const;

 private:
  std::shared_ptr<hs_database> database_;
};

}  // namespace fc
