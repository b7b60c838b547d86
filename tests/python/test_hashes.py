"""Keyed hashes, and the functions that only a name reaches."""

import _hmac
import hashlib
import hmac
import random
import unittest


def by_definition(name, key, message):
    block_size = hashlib.new(name).block_size
    key = (hashlib.new(name, key).digest() if len(key) > block_size else key).ljust(block_size, b"\0")
    inner = hashlib.new(name, bytes(byte ^ 0x36 for byte in key) + message).digest()
    return hashlib.new(name, bytes(byte ^ 0x5C for byte in key) + inner).digest()


class HashTests(unittest.TestCase):
    def test_hmac_follows_its_definition(self):
        generator = random.Random(1)
        for name in ("md5", "sha1", "sha256", "sha512", "sha3_224"):
            for size in (0, 20, 64, 65, 200):
                key, message = generator.randbytes(size), generator.randbytes(3000)
                piecewise = _hmac.new(key, message[:7], name).copy()
                piecewise.update(message[7:])
                digests = {
                    piecewise.digest(),
                    _hmac.compute_digest(key, message, name),
                    hmac.digest(key, message, name),
                }
                self.assertEqual(digests, {by_definition(name, key, message)})

    def test_unknown_functions(self):
        for name in ("shake_128", "none", None):
            self.assertRaises(_hmac.UnknownHashError, _hmac.compute_digest, b"", b"", name)

    def test_published_digests(self):
        self.assertEqual(hashlib.new("ripemd160", b"abc").hexdigest(), "8eb208f7e05d987a9b044a8e98c6b087f15a0bfc")
        self.assertEqual(hashlib.new("sm3", b"abc").hexdigest()[:32], "66c7f0f462eeedd9d1f2d46bdc10e4e2")
        self.assertEqual(hashlib.md5(b"abc").hexdigest(), "900150983cd24fb0d6963f7d28e17f72")
        self.assertEqual(hashlib.scrypt(b"", salt=b"", n=16, r=1, p=1)[:8].hex(), "77d6576238657b20")
        derived = hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 4096)
        self.assertEqual(derived.hex(), "4b007901b765489abead49d926f721d065a429c1")


if __name__ == "__main__":
    unittest.main()
