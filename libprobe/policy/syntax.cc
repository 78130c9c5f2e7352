// Splits a policy's text into settings.
#include "policy/site_policy.h"

namespace fc {
namespace {

// A word, or an equals sign.
struct Token {
  std::string text;
  size_t line = 0;
  bool is_equals = false;
  bool is_quoted = false;
};

// Editors add byte-order marks, three kinds of line end, and no-break spaces.
std::string normalised(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  const auto replaces = [&](std::string_view from, std::string_view to) {
    if (!text.starts_with(from)) return false;
    text.remove_prefix(from.size());
    out += to;
    return true;
  };
  while (!text.empty()) {
    if (replaces("\r\n", "\n") || replaces("\r", "\n") || replaces("\t", " ") ||
        replaces("\xEF\xBB\xBF", "") || replaces("\xC2\xA0", " ")) {
      continue;
    }
    out += text.front();
    text.remove_prefix(1);
  }
  return out;
}

bool is_quote(char c) { return c == '"' || c == '\''; }

std::string_view without_comment(std::string_view line) {
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    if (quote != 0) {
      if (line[i] == quote) quote = 0;
    } else if (is_quote(line[i])) {
      quote = line[i];
    } else if (line[i] == '#' && (i == 0 || line[i - 1] != '\\')) {
      return line.substr(0, i);
    }
  }
  return line;
}

// A list may have spaces around its commas, so such neighbours are one word.
void add_word(std::vector<Token>& tokens, Token word) {
  if (!tokens.empty() && !tokens.back().is_equals &&
      (tokens.back().text.ends_with(',') || word.text.starts_with(','))) {
    tokens.back().text += word.text;
  } else {
    tokens.push_back(std::move(word));
  }
}

// False if a quote is not closed.
bool add_tokens(std::vector<Token>& tokens, std::string_view rest, size_t line) {
  for (rest = trim(rest); !rest.empty(); rest = trim(rest)) {
    size_t length = 1;
    if (rest.front() == '=') {
      tokens.push_back({"=", line, true, false});
    } else if (is_quote(rest.front())) {
      const size_t close = rest.find(rest.front(), 1);
      if (close == std::string_view::npos) return false;
      add_word(tokens, {std::string(rest.substr(1, close - 1)), line, false, true});
      length = close + 1;
    } else {
      length = std::min(rest.find_first_of(" ="), rest.size());
      add_word(tokens, {join(split(rest.substr(0, length), "\\"), ""), line, false, false});
    }
    rest.remove_prefix(length);
  }
  return true;
}

void add_line(SettingLines& out, const std::vector<Token>& tokens, bool is_indented) {
  const auto is_equals = [&](size_t i) { return i < tokens.size() && tokens[i].is_equals; };
  std::vector<Setting> settings;
  for (size_t i = 0; i < tokens.size();) {
    const Token& key = tokens[i];
    if (key.is_equals || !is_equals(i + 1)) {
      out.errors.push_back(
          {key.line, cat("expected Key=Value, found \"", printable(key.text, 60), '"')});
      return;
    }
    i += 2;
    // In "Skip= Mode=fix" the word after the sign is the next key.
    const bool has_value =
        i < tokens.size() && !is_equals(i) && (tokens[i].is_quoted || !is_equals(i + 1));
    settings.push_back(
        {key.text, has_value ? std::string(trim(tokens[i++].text)) : "", key.line, is_indented});
  }
  if (!settings.empty()) out.lines.push_back(std::move(settings));
}

}  // namespace

SettingLines read_settings(std::string_view text) {
  if (starts_with_any(text, {"\xFF\xFE", "\xFE\xFF"})) {
    return {{}, {{1, "the file is saved as UTF-16; save it as UTF-8"}}};
  }
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    const auto line = static_cast<size_t>(std::ranges::count(text.substr(0, nul), '\n')) + 1;
    return {{}, {{line, "a NUL byte: the file is half-written, or is not UTF-8 text"}}};
  }
  SettingLines out;
  std::vector<Token> tokens;
  size_t number = 0;
  size_t continued_at = 0;
  bool is_indented = false;
  const std::string clean = normalised(text);
  for (const std::string& whole :
       split_fields(clean.substr(0, clean.find_last_not_of(" \n") + 1), '\n')) {
    std::string_view line = trim(without_comment(whole));
    ++number;
    if (continued_at == 0) is_indented = whole.starts_with(' ');
    continued_at = line.ends_with('\\') ? number : 0;
    if (continued_at != 0) line.remove_suffix(1);
    if (!add_tokens(tokens, line, number)) {
      out.errors.push_back({number, "a quote is not closed"});
      tokens.clear();
    }
    if (continued_at == 0) add_line(out, std::exchange(tokens, {}), is_indented);
  }
  if (continued_at != 0) {
    out.errors.push_back({continued_at, "the file ends in a continued line; is it half-written?"});
  }
  return out;
}

}  // namespace fc
