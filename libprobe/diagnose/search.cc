#include "diagnose/search.h"

#include <hs.h>

#include <new>
#include <numeric>
#include <vector>

#include "input/system_library.h"

namespace fc {
namespace {

struct Libhs : SystemLibrary {
  Libhs() : SystemLibrary(LIBHS) {}
  SYSTEM_FUNCTION(hs_compile_lit_multi);
  SYSTEM_FUNCTION(hs_free_compile_error);
  SYSTEM_FUNCTION(hs_free_database);
  SYSTEM_FUNCTION(hs_alloc_scratch);
  SYSTEM_FUNCTION(hs_free_scratch);
  SYSTEM_FUNCTION(hs_scan);
};

const Libhs& libhs() {
  static const Libhs library;
  return library;
}

int pass_on_match(unsigned which, unsigned long long /*start*/, unsigned long long end,
                  unsigned /*flags*/, void* visitor) {
  (*static_cast<TextSearch::Visitor*>(visitor))(which, static_cast<size_t>(end));
  return 0;
}

}  // namespace

Result<TextSearch> TextSearch::prepare(const Strings& texts) {
  const Libhs& library = libhs();
  if (library.failure()) return *library.failure();
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string& text : texts) {
    starts.push_back(text.data());
    sizes.push_back(text.size());
  }
  const std::vector<unsigned> no_flags(texts.size());
  std::vector<unsigned> numbers(texts.size());
  std::iota(numbers.begin(), numbers.end(), 0U);

  hs_database_t* database = nullptr;
  hs_compile_error_t* error = nullptr;
  if (library.hs_compile_lit_multi(starts.data(), no_flags.data(), numbers.data(), sizes.data(),
                                   static_cast<unsigned>(texts.size()), HS_MODE_BLOCK, nullptr,
                                   &database, &error) != HS_SUCCESS) {
    const std::shared_ptr<hs_compile_error_t> owner(error, library.hs_free_compile_error);
    return Failure{
        cat("libhs cannot prepare the search: ", error != nullptr ? error->message : "")};
  }
  TextSearch search;
  search.database_.reset(database, library.hs_free_database);
  return search;
}

void TextSearch::search(std::string_view haystack, Visitor visit) const {
  hs_scratch_t* scratch = nullptr;
  if (libhs().hs_alloc_scratch(database_.get(), &scratch) != HS_SUCCESS) throw std::bad_alloc();
  const std::shared_ptr<hs_scratch_t> owner(scratch, libhs().hs_free_scratch);
  libhs().hs_scan(database_.get(), haystack.data(), static_cast<unsigned>(haystack.size()), 0,
                  scratch, pass_on_match, &visit);
}

}  // namespace fc
