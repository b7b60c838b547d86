"""Sockets and waiting for them, on loopback and socket pairs only."""

import array
import os
import select
import socket
import unittest


class SocketTests(unittest.TestCase):
    def pair(self, kind=socket.SOCK_STREAM):
        return [self.enterContext(end) for end in socket.socketpair(type=kind)]

    def test_received_bytes_are_independent(self):
        near, far = self.pair(socket.SOCK_DGRAM)
        for message in (b"a longer one", b"short", b"cut off"):
            near.send(message)
        self.assertEqual([far.recv(size) for size in (1 << 18, 1 << 22, 3)], [b"a longer one", b"short", b"cut"])

    def test_time_out(self):
        near, _ = self.pair()
        near.settimeout(0.01)
        self.assertRaises(TimeoutError, near.recv, 1)
        near.setblocking(False)
        self.assertRaises(BlockingIOError, near.recv, 1)

    def test_descriptors_travel_with_scattered_data(self):
        (near, far), (reader, writer) = self.pair(), os.pipe()
        near.sendmsg([b"ab", bytearray(b"cde")], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [writer]))])
        parts = [bytearray(3), bytearray(3)]
        count, [(_, kind, data)], flags, _ = far.recvmsg_into(parts, socket.CMSG_SPACE(4))
        self.assertEqual((count, parts, kind, flags), (5, [b"abc", b"de\0"], socket.SCM_RIGHTS, 0))
        [copy] = array.array("i", data)
        os.write(copy, b"!")
        self.assertEqual(os.read(reader, 1), b"!")
        for descriptor in (reader, writer, copy):
            os.close(descriptor)

    def test_datagram_names_its_sender(self):
        first, second = (self.enterContext(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2))
        for end in (first, second):
            end.bind(("127.0.0.1", 0))
        first.sendto(b"x", second.getsockname())
        self.assertEqual(second.recvfrom(9), (b"x", first.getsockname()))

    def test_bad_addresses(self):
        with socket.socket() as end:
            self.assertRaises(OverflowError, end.bind, ("127.0.0.1", 1 << 16))
            self.assertRaises(TypeError, end.bind, ("127.0.0.1\0", 0))
            self.assertRaises(TypeError, end.bind, "127.0.0.1")
        with socket.socket(socket.AF_UNIX) as end:
            self.assertRaisesRegex(OSError, "too long", end.bind, "x" * 200)
        self.assertRaises(UnicodeError, socket.getaddrinfo, "a..b", 80, flags=socket.AI_NUMERICHOST)

    def test_notation(self):
        for text in ("::", "::1.2.3.4", "::ffff:1.2.3.4", "2001:db8::1"):
            self.assertEqual(socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, text)), text)
        self.assertEqual(socket.inet_ntoa(socket.inet_aton("127.1")), "127.0.0.1")
        numeric = socket.NI_NUMERICHOST | socket.NI_NUMERICSERV
        self.assertEqual(socket.getnameinfo(("127.0.0.1", 80), numeric), ("127.0.0.1", "80"))

    def test_interfaces(self):
        for index, name in socket.if_nameindex():
            self.assertEqual((socket.if_nametoindex(name), socket.if_indextoname(index)), (index, name))

    def test_poll_after_unregistering(self):
        ends, poller = [*self.pair(), *self.pair()], select.poll()
        for end in ends:
            poller.register(end, select.POLLOUT)
        poller.unregister(ends[0])
        poller.modify(ends[3], select.POLLIN)
        self.assertCountEqual(poller.poll(0), [(end.fileno(), select.POLLOUT) for end in ends[1:3]])
        self.assertRaises(KeyError, poller.unregister, ends[0])


if __name__ == "__main__":
    unittest.main()
