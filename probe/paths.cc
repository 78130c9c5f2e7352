#include "probe/commands.h"
#include "probe/transport.h"

namespace fc {
namespace {

OpenedTransport open_transport(const PathEnd& end, const ProbeRequest& request,
                               const Console& console) {
  if (end.transport == "ucx") return open_ucx(request, console);
  if (end.transport == "ofi") return open_ofi(request);
  return open_tcp(end.lowest_port);
}

// `words` are "send NEEDED TARGET...".
void send_to_all(Transport& transport, const std::string& node, const Strings& words) {
  for (size_t path = 2; path < words.size(); ++path) {
    const auto message = [&](const char* kind, size_t size) {
      std::string bytes = cat(node, ' ', path, ' ', words[1], ' ', kind);
      bytes.resize(size);
      return bytes;
    };
    transport.send(words[path], {message("small", small_message), message("large", large_message)});
  }
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += digits[static_cast<unsigned char>(byte) / 16];
    text += digits[static_cast<unsigned char>(byte) % 16];
  }
  return text;
}

std::string from_hex(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at + 1 < text.size(); at += 2) {
    bytes += static_cast<char>(to_number<uint8_t>(text.substr(at, 2), 16).value_or(0));
  }
  return bytes;
}

void serve_paths(const PathEnd& end, const ProbeRequest& request, Console& console) {
  // One endpoint would answer on the connection that its peer had made, and so would never show
  // a firewall that only keeps connections out.
  const OpenedTransport inbound = open_transport(end, request, console);
  const OpenedTransport outbound = open_transport(end, request, console);
  for (const OpenedTransport* opened : {&inbound, &outbound}) {
    if (!*opened)
      return console.write_line("failed to open an endpoint: " + opened->failure().message);
  }
  console.write_line("address " + (*inbound)->address());
  for (;;) {
    const Strings words = split(console.read_line(from_now(Seconds(0.001))).value_or(""), " ");
    (*outbound)->receive();
    for (const std::string& message : (*inbound)->receive()) {
      console.write_line("got " + printable(before(message, '\0'), small_message));
    }
    if (words.empty()) continue;
    if (words.front() == "send") send_to_all(**outbound, end.node, words);
    if (words.front() == "alive?") console.write_line("alive");
  }
}

}  // namespace fc
