// A value, or the reason why there is none.
#pragma once

#include <string>
#include <utility>
#include <variant>

namespace fabricprobe {

/// Why a call failed, as a sentence for a person.
struct Failure {
  std::string message;
};

/// Holds a T or a Failure. Test it before reading it: reading the absent side throws
/// std::bad_variant_access.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}            // NOLINT(google-explicit-constructor)
  Result(Failure failure) : state_(std::move(failure)) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Failure& failure() const { return std::get<1>(state_); }

 private:
  std::variant<T, Failure> state_;
};

}  // namespace fabricprobe
