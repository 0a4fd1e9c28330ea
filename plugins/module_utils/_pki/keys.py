"""Parse a client's private key as Go's tls.X509KeyPair does: by its DER encoding, ignoring the PEM label."""

from __future__ import annotations

from typing import NamedTuple

from .._errors import KitError
from .pem import parse_pem_blocks, to_pem
from .x509 import (
    INTEGER,
    OCTET_STRING,
    SEQUENCE,
    Certificate,
    parse_certificates_or_errors,
    parse_children,
    parse_elements,
)

# By the type of the element after the version: PKCS 1, SEC 1 and PKCS 8.
_LABELS = {INTEGER: "RSA PRIVATE KEY", OCTET_STRING: "EC PRIVATE KEY", SEQUENCE: "PRIVATE KEY"}
_EC_PUBLIC_KEY = 0xA1  # its tag in SEC 1


class _Key(NamedTuple):
    der: bytes
    label: str  # the PEM label that matches the encoding


def require_key_pair(certificate_pem: str, key_pem: str, location: str) -> Certificate:
    """Return the leaf certificate, after verifying that `key_pem` is its private key."""
    certificate = next(iter(parse_certificates_or_errors(certificate_pem)), None)
    if isinstance(certificate, str):
        raise KitError(f"{location}: the client certificate {certificate}. Replace it.")
    key = _parse_first_key(key_pem)
    public_key = _derive_public_key(key) if key else None
    if not (certificate and public_key):
        raise KitError(f"{location}: the client certificate or its key is not unencrypted PEM. Replace it.")
    if public_key != certificate.public_key:
        raise KitError(f"{location}: the client key does not belong to the certificate. Give the matching pair.")
    return certificate


def is_key_mismatch(certificate_pem: str, key_pem: str) -> bool:
    """Without `cryptography`, which hosts lack. False if the key does not store its public part, as for Ed25519."""
    certificate, key = next(iter(parse_certificates_or_errors(certificate_pem)), None), _parse_first_key(key_pem)
    if not (isinstance(certificate, Certificate) and key):
        return False
    try:
        return _read_public_part(key.der) not in certificate.public_key
    except (ValueError, IndexError):
        return False


def _read_public_part(der: bytes) -> bytes:
    """An RSA key's modulus, or the coordinates of an EC key's point. Empty if the key stores neither."""
    _version, (tag, value), *optional = parse_children(parse_elements(der)[0])
    if tag == SEQUENCE:  # PKCS 8 wraps one of the other encodings
        return _read_public_part(optional[0][1])
    if tag == INTEGER:
        return value
    # A point starts after the count of unused bits and the byte that gives its format.
    return next((parse_elements(field)[0][1][2:] for field_tag, field in optional if field_tag == _EC_PUBLIC_KEY), b"")


def normalize_key_pem(key_pem: str) -> str:
    """Return the key with the PEM label that matches its encoding, since OpenSSL trusts the label. "" if none."""
    key = _parse_first_key(key_pem)
    return to_pem(key.label, key.der) if key else ""


def _parse_first_key(pem: str) -> _Key | None:
    for block in parse_pem_blocks(pem):
        der = block.der
        if der and f" {block.label}".endswith(" PRIVATE KEY"):
            try:
                version, second, *_rest = parse_children(parse_elements(der)[0])
                return _Key(der, _LABELS[second[0]]) if version[0] == INTEGER else None
            except (ValueError, LookupError):
                return None
    return None


def _derive_public_key(key: _Key) -> bytes | None:
    """Return the public key in the encoding of `Certificate.public_key`."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    try:
        public = serialization.load_der_private_key(key.der, None, unsafe_skip_rsa_key_validation=True).public_key()
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    info = public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    _algorithm, (_tag, bits) = parse_children(parse_elements(info)[0])
    return bits[1:]
