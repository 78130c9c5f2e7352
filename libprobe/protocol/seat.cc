#include "protocol/seat.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace fc {
namespace {

struct alignas(cmsghdr) RoomForDescriptor {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

}  // namespace

bool send_with(const Fd& socket, std::string_view bytes, const Fd& descriptor) {
  iovec part{const_cast<char*>(bytes.data()), bytes.size()};
  RoomForDescriptor room;
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  if (descriptor) {
    message.msg_control = &room;
    message.msg_controllen = sizeof room;
    auto* header = reinterpret_cast<cmsghdr*>(&room);
    *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int number = descriptor.get();
    memcpy(CMSG_DATA(header), &number, sizeof number);
  }
  return sendmsg(socket.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL) ==
         static_cast<ssize_t>(bytes.size());
}

bool receive_with(const Fd& socket, std::string& bytes, Fd& descriptor) {
  std::array<char, 16 * kib> block;
  iovec part{block.data(), block.size()};
  RoomForDescriptor room;
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = sizeof room};
  const ssize_t count = recvmsg(socket.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  bytes.append(block.data(), static_cast<size_t>(count));
  if (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr) {
    int number = -1;
    memcpy(&number, CMSG_DATA(header), sizeof number);
    descriptor = Fd(number);
  }
  return true;
}

}  // namespace fc
