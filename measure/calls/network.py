"""Sockets, waiting for them, and TLS, all within this process."""

import contextlib
import pathlib
import select
import socket
import ssl
from collections.abc import Callable

IDENTITY = pathlib.Path(__file__).parents[2] / "tests" / "data" / "localhost.pem"
SMALL, LARGE = bytes(100), bytes(1 << 16)

near, far = socket.socketpair()
listener = socket.create_server(("127.0.0.1", 0))
datagrams = socket.socket(type=socket.SOCK_DGRAM)
datagrams.bind(("127.0.0.1", 0))
own_address = datagrams.getsockname()
poll, epoll = select.poll(), select.epoll()
poll.register(near)
epoll.register(near)

client_context = ssl.create_default_context(cafile=IDENTITY)
server_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
server_context.load_cert_chain(IDENTITY)


def connect() -> None:
    with socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()


def shake_hands() -> tuple[ssl.SSLObject, ssl.SSLObject]:
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client_context.wrap_bio(down, up, server_hostname="localhost"), server_context.wrap_bio(up, down, True)
    for end in ends * 2:
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return ends


client, server = shake_hands()


def send_encrypted(data: bytes) -> None:
    client.write(data)
    try:
        while True:
            server.read(1 << 18)
    except ssl.SSLWantReadError:
        pass


CALLS: dict[str, Callable[[], object]] = {
    "socket send and recv 100 B": lambda: (near.send(SMALL), far.recv(1 << 18)),
    "socket send and recv 64 KB": lambda: (near.sendall(LARGE), far.recv(1 << 16, socket.MSG_WAITALL)),
    "socket sendmsg and recvmsg": lambda: (near.sendmsg([SMALL, SMALL]), far.recvmsg(4096)),
    "socket sendto and recvfrom": lambda: (datagrams.sendto(SMALL, own_address), datagrams.recvfrom(4096)),
    "socket connect and accept": connect,
    "socket inet_aton and inet_ntoa": lambda: socket.inet_ntoa(socket.inet_aton("127.0.0.1")),
    "select select": lambda: select.select([near, far], [near], [], 0),
    "select poll": lambda: poll.poll(0),
    "select epoll": lambda: epoll.poll(0),
    "ssl default context": ssl.create_default_context,
    "ssl handshake": shake_hands,
    "ssl write and read 100 B": lambda: send_encrypted(SMALL),
    "ssl write and read 64 KB": lambda: send_encrypted(LARGE),
    "ssl getpeercert": client.getpeercert,
}
