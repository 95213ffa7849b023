"""Ed25519 signatures, with keys as hexadecimal text."""

import hashlib
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from hearth.passport.shape import Entry, Passport, Seal, hash_of


class Signer:
    def __init__(self, secret: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret))
        self.public = self._key.public_key().public_bytes_raw().hex()

    def signed(self, **fields: Any) -> dict[str, Any]:
        fields["signer"] = self.public
        return {**fields, "signature": self._key.sign(bytes.fromhex(hash_of(fields))).hex()}

    def seal(self, passport: Passport) -> None:
        """Field by field, so that a part can be shown alone and damage can be named."""
        passport.seal = Seal(
            **self.signed(fields={name: hash_of(getattr(passport, name)) for name in passport.present})
        )


def is_genuine(part: Entry | Seal) -> bool:
    signed = bytes.fromhex(hash_of(part.model_dump(exclude={"signature"})))
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(part.signer)).verify(bytes.fromhex(part.signature), signed)
    except InvalidSignature:
        return False
    return True


def fingerprint(public_key: str) -> str:
    return hashlib.sha256(bytes.fromhex(public_key)).digest()[:16].hex(" ", 2)
