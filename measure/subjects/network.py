"""Sockets, waiting for them, and TLS, all within this process."""

import contextlib
import pathlib
import select
import socket
import ssl

from . import cases

IDENTITY = pathlib.Path(__file__).parents[2] / "tests" / "data" / "localhost.pem"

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


@cases(n=(100, 6000, 60_000))
def transfers(n: int) -> None:
    data = bytes(n)
    (near.sendall(data), far.recv(1 << 18))
    (near.sendmsg([data, data]), far.recvmsg(2 * n, 0, socket.MSG_WAITALL))
    (datagrams.sendto(data, own_address), datagrams.recvfrom(n))
    send_encrypted(data)


@cases()
def sockets() -> None:
    connect()
    socket.inet_ntoa(socket.inet_aton("127.0.0.1"))
    select.select([near, far], [near], [], 0)
    poll.poll(0)
    epoll.poll(0)
    ssl.create_default_context()
    shake_hands()
    client.getpeercert()
