"""An asyncio TLS client and server, each against its CPython counterpart."""

import pathlib
import subprocess
import sys
import unittest

from peer import CPYTHON

ENDS = pathlib.Path(__file__).with_name("tls_ends.py")


class TlsTests(unittest.TestCase):
    def converse(self, server_python, client_python):
        for version, shown in (("TLSv1_2", "TLSv1.2"), ("TLSv1_3", "TLSv1.3")):
            command = [server_python, ENDS, "server", version]
            with self.subTest(version), subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
                port = server.stdout.readline().strip()
                said = subprocess.check_output([client_python, ENDS, "client", version, port], text=True)
                self.assertEqual(said, f"{shown} echo 2A\nTrue\n")
                self.assertEqual((server.stdout.read(), server.wait()), (f"{shown} echo 2A\n", 0))

    def test_our_client(self):
        self.converse(CPYTHON, sys.executable)

    def test_our_server(self):
        self.converse(sys.executable, CPYTHON)


if __name__ == "__main__":
    unittest.main()
