"""Digests, keyed hashes and derived keys."""

import hashlib
import hmac
from collections.abc import Callable

SMALL, LARGE = bytes(50), bytes(1 << 20)


def digesting(name: str, data: bytes) -> Callable[[], object]:
    constructor = getattr(hashlib, name)
    return lambda: constructor(data).hexdigest()


CALLS: dict[str, Callable[[], object]] = {
    **{
        f"hashlib {name} {size}": digesting(name, data)
        for name in ("md5", "sha1", "sha256", "sha512", "sha3_256", "blake2b")
        for size, data in (("50 B", SMALL), ("1 MB", LARGE))
    },
    "hashlib pbkdf2 1000 rounds": lambda: hashlib.pbkdf2_hmac("sha256", SMALL, SMALL, 1000),
    "hashlib scrypt 1 MB": lambda: hashlib.scrypt(SMALL, salt=SMALL, n=1024, r=8, p=1),
    "hmac new 50 B": lambda: hmac.new(SMALL, SMALL, hashlib.sha256).hexdigest(),
    "hmac digest 50 B": lambda: hmac.digest(SMALL, SMALL, "sha256"),
    "hmac compare_digest": lambda: hmac.compare_digest(SMALL, SMALL),
}
