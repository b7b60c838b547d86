"""TLS between two ends in this process."""

import contextlib
import os
import pathlib
import random
import socket
import ssl
import threading
import unittest
from unittest import mock

IDENTITY = pathlib.Path(__file__).parent.parent / "data" / "localhost.pem"


def contexts():
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    server.load_cert_chain(IDENTITY)
    return ssl.create_default_context(cafile=IDENTITY), server


def connect(client_context, server_context, host="localhost", session=None):
    """Returns both ends after a handshake in memory, and the queue towards the client."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = client_context.wrap_bio(down, up, server_hostname=host, session=session)
    server = server_context.wrap_bio(up, down, server_side=True)
    for end in (client, server) * 3:
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return client, server, down


class VerificationTests(unittest.TestCase):
    def test_unknown_certificate_is_refused_by_default(self):
        with self.assertRaises(ssl.SSLCertVerificationError) as caught:
            connect(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), contexts()[1])
        error = caught.exception
        self.assertEqual((error.library, error.reason, error.verify_code), ("SSL", "CERTIFICATE_VERIFY_FAILED", 18))

    def test_host_must_match(self):
        self.assertEqual(connect(*contexts(), host="127.0.0.1")[0].version(), "TLSv1.3")
        for host, complaint in (("other.invalid", "Hostname mismatch"), ("127.0.0.2", "IP address mismatch")):
            self.assertRaisesRegex(ssl.SSLCertVerificationError, complaint, connect, *contexts(), host=host)

    def test_environment_chooses_the_default_certificates(self):
        with mock.patch.dict(os.environ, SSL_CERT_FILE=str(IDENTITY)):
            context = ssl.create_default_context()
        self.assertEqual(context.cert_store_stats(), {"x509": 1, "crl": 0, "x509_ca": 1})

    def test_peer_certificate(self):
        client, _, _ = connect(*contexts())
        name = ((("organizationName", "Krait tests"),), (("commonName", "localhost"),))
        expected = {
            "subject": name,
            "issuer": name,
            "version": 3,
            "serialNumber": "2A",
            "notBefore": "Jan  1 00:00:00 2020 GMT",
            "notAfter": "Jan  1 00:00:00 2120 GMT",
            "subjectAltName": (("DNS", "localhost"), ("IP Address", "127.0.0.1")),
        }
        self.assertEqual(client.getpeercert(), expected)
        self.assertEqual(client.get_unverified_chain(), [client.getpeercert(binary_form=True)])

    def test_damaged_certificates(self):
        der, generator = contexts()[0].get_ca_certs(binary_form=True)[0], random.Random(1)
        for length in range(1, len(der), 37):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self.assertRaises(ssl.SSLError, context.load_verify_locations, cadata=der[:length])
            damaged = bytearray(der)
            damaged[length] = generator.randrange(256)
            with contextlib.suppress(ssl.SSLError, ValueError):
                context.load_verify_locations(cadata=damaged)
                context.get_ca_certs()


class ConnectionTests(unittest.TestCase):
    def test_protocol_and_name_callbacks(self):
        client_context, server_context = contexts()
        client_context.set_alpn_protocols(["http/1.1", "h2"])
        server_context.set_alpn_protocols(["h2", "http/1.1"])
        names = []
        server_context.sni_callback = lambda _, name, context: names.append(name)
        client, _, _ = connect(client_context, server_context)
        self.assertEqual((client.selected_alpn_protocol(), names), ("h2", ["localhost"]))

    def test_session_outlives_its_connection(self):
        client_context, server_context = contexts()
        client_context.maximum_version = ssl.TLSVersion.TLSv1_2
        session = connect(client_context, server_context)[0].session
        self.assertTrue(connect(client_context, server_context, session=session)[0].session_reused)

    def test_forged_and_truncated_streams(self):
        client, server, down = connect(*contexts())
        server.write(b"true")
        down.write(down.read()[:-16] + bytes(16))
        self.assertRaisesRegex(ssl.SSLError, "BAD_RECORD_MAC|RECORD_LAYER_FAILURE", client.read)
        client, server, down = connect(*contexts())
        down.write_eof()
        for _ in range(2):
            self.assertRaises(ssl.SSLEOFError, client.read)

    def test_blocking_sockets(self):
        (client_context, server_context), (near, far) = contexts(), socket.socketpair()
        message = random.Random(1).randbytes(1 << 20)

        def echo():
            with server_context.wrap_socket(far, server_side=True) as server, server.makefile("rb") as reader:
                server.sendall(reader.read(len(message)))
                reader.read(1)

        server = threading.Thread(target=echo)
        server.start()
        with client_context.wrap_socket(near, server_hostname="localhost") as client, client.makefile("rb") as reader:
            client.sendall(message)
            self.assertEqual(reader.read(len(message)), message)
            client.settimeout(0.01)
            self.assertRaises(TimeoutError, client.recv, 1)
            client.send(b"!")
            server.join()
            self.assertRaises((BrokenPipeError, ssl.SSLEOFError), client.send, b"!")

    def test_system_errors_keep_their_numbers(self):
        self.assertRaises(NotADirectoryError, contexts()[1].load_cert_chain, IDENTITY / "inside")
        self.assertRaises(FileNotFoundError, contexts()[1].load_cert_chain, b"not UTF-8: \x80")
        self.assertRaises(FileNotFoundError, contexts()[1].load_verify_locations, b"not UTF-8: \x80")


if __name__ == "__main__":
    unittest.main()
