"""Digests, keyed hashes and derived keys."""

import hashlib
import hmac

from . import cases


@cases(n=(50, 20_000, 200_000), name=("md5", "sha1", "sha256", "sha512", "sha3_256", "blake2b"))
def digests(n: int, name: str) -> None:
    constructor, data = getattr(hashlib, name), bytes(n)
    constructor(data).hexdigest()


@cases()
def keys() -> None:
    key = bytes(50)
    hashlib.pbkdf2_hmac("sha256", key, key, 1000)
    hashlib.scrypt(key, salt=key, n=1024, r=8, p=1)
    hmac.new(key, key, hashlib.sha256).hexdigest()
    hmac.digest(key, key, "sha256")
    hmac.compare_digest(key, key)
