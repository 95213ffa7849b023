"""The house's own certificates, for phones that reach it over a LAN or WireGuard."""

import ipaddress
from datetime import datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hearth.house.files import write_atomically

_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "127.0.0.0/8", "fc00::/7", "::1/128")
_AUTHORITY_DAYS, _SERVER_DAYS = 3650, 800  # Apple refuses a server's that lasts longer than 825
_USES = ("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
Key = ec.EllipticCurvePrivateKey


def authority(folder: Path, now: datetime) -> tuple[x509.Certificate, Key]:
    """It can vouch only for private addresses, so a phone that trusts it does not trust it for any site."""
    if not (file := folder / "authority.pem").exists():
        key = ec.generate_private_key(ec.SECP256R1())
        allowed = [x509.DNSName("hearth.invalid"), *(x509.IPAddress(ipaddress.ip_network(each)) for each in _PRIVATE)]
        usage = x509.KeyUsage(
            **dict.fromkeys((*_USES, "encipher_only", "decipher_only"), False), key_cert_sign=True, crl_sign=True
        )
        extensions = (x509.BasicConstraints(ca=True, path_length=0), usage, x509.NameConstraints(allowed, None))
        builder = _begun("The Hearth", None, key, now, _AUTHORITY_DAYS)
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        folder.mkdir(exist_ok=True)
        _store(file, builder.sign(key, hashes.SHA256()), key)
    stored = serialization.load_pem_private_key(file.read_bytes(), None)
    assert isinstance(stored, Key)
    return x509.load_pem_x509_certificate(file.read_bytes()), stored


def public_authority(folder: Path, now: datetime) -> tuple[bytes, str]:
    """The file for a phone to install, and its fingerprint."""
    certificate, _ = authority(folder, now)
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex(" ").upper()
    return certificate.public_bytes(serialization.Encoding.PEM), fingerprint


def issue_for(address: str, folder: Path, now: datetime) -> Path:
    """Made afresh whenever the line opens. The file has the key too."""
    issuer, signer = authority(folder, now)
    key = ec.generate_private_key(ec.SECP256R1())
    builder = _begun("The Hearth's phone line", issuer, key, now, _SERVER_DAYS)
    for extension in (
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ):
        builder = builder.add_extension(extension, critical=False)
    _store(folder / "server.pem", builder.sign(signer, hashes.SHA256()), key)
    return folder / "server.pem"


def _begun(name: str, issuer: x509.Certificate | None, key: Key, now: datetime, days: int) -> x509.CertificateBuilder:
    subject, since = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]), now - timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer.subject if issuer else subject, subject, key.public_key(), x509.random_serial_number()
    )
    builder = builder.not_valid_before(since).not_valid_after(since + timedelta(days=days))
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _store(file: Path, certificate: x509.Certificate, key: Key) -> None:
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_atomically(file, (certificate.public_bytes(pem) + secret).decode())
