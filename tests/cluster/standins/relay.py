"""Takes the place of a step's exchange socket, and passes each message on with one change.

    relay.py SOCKET nothing|sender|format

slurmd writes the sender's uid and the length, four bytes each, and then the message.
"""

import os
import socket
import struct
import sys

path, change = sys.argv[1:]
real_path = os.path.join(os.path.dirname(path), "relayed")
os.rename(path, real_path)
listener = socket.socket(socket.AF_UNIX)
listener.bind(path)
listener.listen()
if os.fork() != 0:
    sys.exit()

while True:
    with listener.accept()[0] as incoming, incoming.makefile("rb") as stream:
        uid, length = struct.unpack("!II", stream.read(8))
        message = stream.read(length)
    if change == "sender":
        uid = 4242
    if change == "format":
        message = bytes(byte ^ 0x40 for byte in message[:8]) + message[8:]
    with socket.socket(socket.AF_UNIX) as outgoing:
        outgoing.connect(real_path)
        outgoing.sendall(struct.pack("!II", uid, length) + message)
