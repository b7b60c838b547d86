"""The changes in crates/stdlib/fixes/internet.toml."""

import email.message
import http.client
import http.cookiejar
import http.server
import imaplib
import io
import ipaddress
import netrc
import pathlib
import ssl
import tempfile
import unittest
import urllib.request
import warnings
from unittest import mock


def peer_saying(data):
    return mock.Mock(makefile=lambda *_: io.BytesIO(data))


class ScriptedMailbox(imaplib.IMAP4):
    def open(self, *_):
        self.lines = [b"* OK [CAPABILITY IMAP4rev1] hello\r\n"]

    def send(self, data):
        self.lines += [b"* CAPABILITY IMAP4rev1 IDLE\r\n", data.split()[0] + b" OK done\r\n"]

    def readline(self):
        return self.lines.pop(0)


class InternetTests(unittest.TestCase):
    def file_with(self, text):
        path = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()), "file")
        path.write_text(text)
        return path

    def test_wrap_bio_checks_its_arguments(self):
        client, server = (ssl.SSLContext(side) for side in (ssl.PROTOCOL_TLS_CLIENT, ssl.PROTOCOL_TLS_SERVER))
        queues = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.assertRaisesRegex(ValueError, "requires server_hostname", client.wrap_bio, *queues)
        self.assertRaisesRegex(ValueError, "client mode", server.wrap_bio, *queues, True, "localhost")

    def test_endless_responses(self):
        response = http.client.HTTPResponse(peer_saying(b"HTTP/1.1 100 Continue\r\n\r\n" * 1000))
        self.assertRaisesRegex(http.client.HTTPException, "100 interim responses", response.begin)
        start = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"
        response = http.client.HTTPResponse(peer_saying(start + b"A: b\r\n" * 1000))
        response.begin()
        self.assertRaisesRegex(http.client.HTTPException, "100 trailers", response.read)

    def test_malformed_request_gets_a_status_line(self):
        client = peer_saying(b"GET / NONSENSE\r\n\r\n")
        with mock.patch("sys.stderr"):
            http.server.BaseHTTPRequestHandler(client, ("127.0.0.1", 0), None)
        self.assertStartsWith(client.sendall.call_args_list[0].args[0], b"HTTP/1.0 400 ")

    def test_cookie_file_of_curl(self):
        jar = http.cookiejar.MozillaCookieJar()
        jar.load(self.file_with("# http cookie file\na.invalid\tFALSE\t/\tFALSE\t0\tkey\tvalue\n"), ignore_discard=True)
        self.assertEqual([(cookie.name, cookie.expires, cookie.discard) for cookie in jar], [("key", None, True)])

    def test_password_stays_with_its_scheme(self):
        manager = urllib.request.HTTPPasswordMgrWithPriorAuth()
        manager.add_password(None, "https://a.invalid/", "user", "secret", is_authenticated=True)
        for address in ("https://a.invalid/page", "a.invalid"):
            self.assertEqual(manager.find_user_password(None, address), ("user", "secret"))
        for address in ("http://a.invalid/page", "http://a.invalid:443/"):
            self.assertEqual(manager.find_user_password(None, address), (None, None))
            self.assertFalse(manager.is_authenticated(address))

    def test_undecodable_windows_path(self):
        with warnings.catch_warnings(action="ignore"):
            import nturl2path
        self.assertEqual(nturl2path.pathname2url("C:\\\udcff"), "///C:/%FF")
        self.assertEqual(nturl2path.url2pathname("///C:/%FF"), "C:\\\udcff")

    def test_capabilities_after_login_stay_readable(self):
        mailbox = ScriptedMailbox()
        self.assertEqual(mailbox.response("CAPABILITY")[1], [None])
        mailbox.login("user", "secret")
        self.assertEqual(mailbox.capabilities, ("IMAP4REV1", "IDLE"))
        self.assertEqual(mailbox.response("CAPABILITY")[1], [b"IMAP4rev1 IDLE"])

    def test_scoped_address(self):
        self.assertEqual(ipaddress.ip_address("fe80::1%eth0").exploded, "fe80" + ":0000" * 6 + ":0001%eth0")

    def test_empty_word_in_netrc(self):
        for text in ('"" machine a', 'machine a "" password b'):
            self.assertRaises(netrc.NetrcParseError, netrc.netrc, self.file_with(text))
        self.assertEqual(netrc.netrc(self.file_with('machine a password ""')).hosts, {"a": ("", "", "")})

    def test_japanese_mail(self):
        message = email.message.EmailMessage()
        message.set_content("\u86c7\n", charset="shift_jis")
        self.assertEqual((message.get_content_charset(), message.get_content()), ("iso-2022-jp", "\u86c7\n"))


if __name__ == "__main__":
    unittest.main()
