"""Real certificates and tokens for tests."""

from __future__ import annotations

import base64
import datetime
import ipaddress
import json
import time
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa


class CertificatePair(NamedTuple):
    certificate: str
    key: str


def encode_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def build_jwt(seconds_left: float | None, subject: str = "someone", **extra_claims: object) -> str:
    claims = {"sub": subject, **extra_claims}
    if seconds_left is not None:
        claims["exp"] = int(time.time() + seconds_left)
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "signature")
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


def build_oidc_user(id_token: str, refresh_token: str = "") -> dict:
    config = {"idp-issuer-url": "https://idp.example.invalid", "client-id": "kubectl", "id-token": id_token}
    return {"auth-provider": {"name": "oidc", "config": {**config, "refresh-token": refresh_token}}}


class Authority:
    def __init__(self, name: str = "test-ca", *, use_rsa: bool = False, shared_key=None, days: float = 3650) -> None:
        """`shared_key` is used for every certificate, because generating thousands of keys is too slow."""
        self._use_rsa = use_rsa
        self._shared_key = shared_key
        self._key = self._generate_key()
        self._name = x509.Name.from_rfc4514_string(f"CN={name}")
        extensions = [x509.BasicConstraints(True, None), x509.KeyUsage(True, *[False] * 4, True, True, False, False)]
        self.certificate, self.key = self._sign_certificate(self._name, self._key, days, extensions)

    def issue_client_certificate(self, name: str, days: float = 365, group: str = "system:masters") -> CertificatePair:
        subject = x509.Name.from_rfc4514_string(f"CN={name},O={group}")
        return self._sign_certificate(
            subject, self._generate_key(), days, [x509.ExtendedKeyUsage([x509.OID_CLIENT_AUTH])]
        )

    def build_certificate_user(self, name: str, days: float = 365, group: str = "system:masters") -> dict:
        pair = self.issue_client_certificate(name, days, group)
        return {"client-certificate-data": encode_base64(pair.certificate), "client-key-data": encode_base64(pair.key)}

    def issue_server_certificate(self) -> CertificatePair:
        names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("api.test")]
        subject = x509.Name.from_rfc4514_string("CN=server")
        return self._sign_certificate(subject, self._generate_key(), 365, [x509.SubjectAlternativeName(names)])

    def _generate_key(self) -> rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey:
        if self._shared_key:
            return self._shared_key
        return rsa.generate_private_key(65537, 2048) if self._use_rsa else ec.generate_private_key(ec.SECP256R1())

    def _sign_certificate(self, subject, key, days, extensions) -> CertificatePair:
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            self._name,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - datetime.timedelta(days=30),
            now + datetime.timedelta(days=days),
        )
        identifiers = [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]
        for extension in extensions + identifiers:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        pem = serialization.Encoding.PEM
        return CertificatePair(
            builder.sign(self._key, hashes.SHA256()).public_bytes(pem).decode(),
            key.private_bytes(
                pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
            ).decode(),
        )
