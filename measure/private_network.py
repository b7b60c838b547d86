"""Keeps programs that run other people's tests, or random input, off the network."""

import fcntl
import os
import socket
import struct
import sys

MARK = "KRAIT_PRIVATE_NETWORK"


def enter_private_network() -> None:
    """Starts this program again in a network namespace that has only loopback."""
    if MARK not in os.environ:
        os.environ[MARK] = "1"
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv])
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))
