#include "base/host_range.h"

#include <fmt/format.h>

namespace fc {
namespace {

constexpr size_t max_digits = 9;
constexpr size_t max_name_length = 255;
constexpr size_t max_brackets = 4;

std::string padded(uint64_t number, size_t width) { return fmt::format("{:0{}}", number, width); }

bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.' || c == ':';
}

struct NumberedName {
  std::string_view stem;
  std::string_view digits;
};

NumberedName split_number(std::string_view name) {
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  if (name.size() - stem > max_digits) return {name, {}};
  return {name.substr(0, stem), name.substr(stem)};
}

// "1-3,7" from the numbers of names[first, end).
std::string fold_numbers(const Strings& names, size_t first, size_t end) {
  std::string spans;
  while (first < end) {
    const std::string_view low = split_number(names[first]).digits;
    const uint64_t start = to_number<uint64_t>(low).value_or(0);
    size_t length = 1;
    while (first + length < end &&
           split_number(names[first + length]).digits == padded(start + length, low.size())) {
      ++length;
    }
    spans.append(spans.empty() ? "" : ",").append(low);
    if (length > 1) spans += cat('-', padded(start + length - 1, low.size()));
    first += length;
  }
  return spans;
}

}  // namespace

Result<std::vector<HostRange::Span>> HostRange::parse_spans(std::string_view text) {
  std::vector<Span> spans;
  spans.reserve(static_cast<size_t>(std::ranges::count(text, ',')) + 1);
  for (size_t at = 0; at <= text.size();) {
    const std::string_view field = before(text.substr(at), ',');
    at += field.size() + 1;
    const std::string_view low = trim(before(field, '-'));
    const std::string_view high = fc::contains(field, "-") ? trim(after(field, "-")) : low;
    const auto first = to_number<uint64_t>(low);
    const auto last = to_number<uint64_t>(high);
    if (!first || !last || *first > *last || std::max(low.size(), high.size()) > max_digits) {
      return Failure{cat('[', printable(field, 40), "] is not a number or a rising range")};
    }
    spans.push_back({*first, *last, low.size()});
  }
  return spans;
}

Result<HostRange::Pattern> HostRange::parse_pattern(std::string_view& rest) {
  Pattern pattern;
  size_t length = 0;
  while (!rest.empty() && rest.front() != ',') {
    Piece piece{std::string(rest.substr(0, rest.find_first_of("[,"))), {}};
    if (!std::ranges::all_of(piece.literal, is_name_character)) {
      return Failure{cat('"', printable(piece.literal, 40), "\" is not a name")};
    }
    rest.remove_prefix(piece.literal.size());
    if (rest.starts_with('[')) {
      const size_t close = rest.find(']');
      if (close == std::string_view::npos) return Failure{"a [ is not closed"};
      auto spans = parse_spans(rest.substr(1, close - 1));
      if (!spans) return spans.failure();
      piece.spans = std::move(*spans);
      rest.remove_prefix(close + 1);
      if (pattern.size() == max_brackets) return Failure{"a name has more than 4 ranges"};
    }
    length += piece.literal.size();
    if (length > max_name_length) return Failure{"a name is longer than 255 characters"};
    pattern.push_back(std::move(piece));
  }
  return pattern;
}

Result<HostRange> HostRange::parse(std::string_view text) {
  HostRange range;
  while (!text.empty()) {
    auto pattern = parse_pattern(text);
    if (!pattern) return pattern.failure();
    if (!text.empty()) text.remove_prefix(1);
    if (pattern->empty()) continue;
    uint64_t names = 1;
    for (const Piece& piece : *pattern) {
      uint64_t choices = piece.spans.empty() ? 1 : 0;
      for (const Span& span : piece.spans) choices += span.last - span.first + 1;
      names = std::min(names * std::min(choices, max_hosts + 1), max_hosts + 1);
    }
    range.size_ += names;
    if (range.size_ > max_hosts)
      return Failure{cat("more than the limit of ", max_hosts, " names")};
    range.patterns_.push_back(std::move(*pattern));
  }
  return range;
}

bool HostRange::matches(const Pattern& pattern, size_t piece, std::string_view name) {
  if (piece == pattern.size()) return name.empty();
  const auto& [literal, spans] = pattern[piece];
  if (!name.starts_with(literal)) return false;
  name.remove_prefix(literal.size());
  if (spans.empty()) return matches(pattern, piece + 1, name);
  for (size_t length = 1; length <= std::min(name.size(), max_digits); ++length) {
    const std::string_view digits = name.substr(0, length);
    const auto number = to_number<uint64_t>(digits);
    if (!number) break;
    const bool listed = std::ranges::any_of(spans, [&](const Span& span) {
      return *number >= span.first && *number <= span.last && padded(*number, span.width) == digits;
    });
    if (listed && matches(pattern, piece + 1, name.substr(length))) return true;
  }
  return false;
}

bool HostRange::contains(std::string_view name) const {
  return std::ranges::any_of(patterns_,
                             [&](const Pattern& pattern) { return matches(pattern, 0, name); });
}

void HostRange::append_names(const Pattern& pattern, size_t piece, const std::string& start,
                             Strings& names) {
  if (piece == pattern.size()) return names.push_back(start);
  const auto& [literal, spans] = pattern[piece];
  if (spans.empty()) append_names(pattern, piece + 1, start + literal, names);
  for (const Span& span : spans) {
    for (uint64_t number = span.first; number <= span.last; ++number) {
      append_names(pattern, piece + 1, cat(start, literal, padded(number, span.width)), names);
    }
  }
}

Strings HostRange::expand() const {
  Strings names;
  names.reserve(size_);
  for (const Pattern& pattern : patterns_) append_names(pattern, 0, "", names);
  return names;
}

std::string fold_hosts(const Strings& names) {
  Strings groups;
  for (size_t first = 0; first < names.size();) {
    const NumberedName leader = split_number(names[first]);
    size_t end = first + 1;
    for (; end < names.size() && !leader.digits.empty(); ++end) {
      const NumberedName next = split_number(names[end]);
      if (next.stem != leader.stem || next.digits.empty()) break;
    }
    groups.push_back(end == first + 1
                         ? names[first]
                         : cat(leader.stem, '[', fold_numbers(names, first, end), ']'));
    first = end;
  }
  return join(groups, ",");
}

}  // namespace fc
