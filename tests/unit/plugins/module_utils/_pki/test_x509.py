"""The certificate parser, compared with `cryptography`."""

from __future__ import annotations

import datetime
import random
import ssl

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._pki import jwt
from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.x509 import parse_certificates
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509 import NameOID

SIGNER = ec.generate_private_key(ec.SECP256R1())
ISSUER = x509.Name.from_rfc4514_string("CN=ca,DC=example")
ANA = x509.Name.from_rfc4514_string("CN=ana,O=dev+O=system:masters")
UTC = datetime.UTC


def build_certificate(subject=ANA, not_after=datetime.datetime(2031, 2, 3, 4, 5, 6, tzinfo=UTC), key=SIGNER, serial=77):
    start = datetime.datetime(1960, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(ISSUER, subject, key.public_key(), serial, start, not_after)
    return builder.sign(SIGNER, hashes.SHA256())


def encode_pem(certificate) -> str:
    return certificate.public_bytes(Encoding.PEM).decode()


def build_patched_pem(old: bytes, new: bytes) -> str:
    der = build_certificate().public_bytes(Encoding.DER)
    assert old in der
    return ssl.DER_cert_to_PEM_cert(der.replace(old, new, 1))


def test_common_name_and_groups_match_kubernetes():
    (facts,) = parse_certificates(encode_pem(build_certificate()))
    assert (facts.common_name, facts.groups) == ("ana", ("dev", "system:masters"))
    assert jwt.format_rfc3339(facts.not_after) == "2031-02-03T04:05:06Z"


def test_subjects_and_times_agree_with_cryptography():
    rng = random.Random(1)
    kinds = [NameOID.COMMON_NAME, NameOID.ORGANIZATION_NAME, NameOID.ORGANIZATIONAL_UNIT_NAME, NameOID.USER_ID]
    kinds += [NameOID.LOCALITY_NAME, NameOID.STREET_ADDRESS, NameOID.TITLE, x509.ObjectIdentifier("2.999.70000.1")]

    def build_random_rdn():
        values = ["".join(rng.choices('ab #,+"\\<>;=\0\né界', k=rng.randint(1, 6))) for _index in range(2)]
        attributes = {x509.NameAttribute(rng.choice(kinds), value) for value in values[: rng.randint(1, 2)]}
        return x509.RelativeDistinguishedName(attributes)

    for _iteration in range(300):
        year = rng.choice([1969, 1999, 2027, 2049, 2050, 9998])
        not_after = datetime.datetime(year, 1, 1, tzinfo=UTC) + datetime.timedelta(seconds=rng.randrange(31_000_000))
        certificate = build_certificate(
            x509.Name([build_random_rdn() for _index in range(rng.randint(0, 4))]), not_after
        )
        (facts,) = parse_certificates(encode_pem(certificate))
        assert (facts.subject, facts.not_after) == (certificate.subject.rfc4514_string(), not_after.timestamp())


@pytest.mark.parametrize(
    ("key", "encoding", "public_format"),
    [
        (rsa.generate_private_key(65537, 2048), Encoding.DER, PublicFormat.PKCS1),
        (ec.generate_private_key(ec.SECP384R1()), Encoding.X962, PublicFormat.UncompressedPoint),
        (ed25519.Ed25519PrivateKey.generate(), Encoding.Raw, PublicFormat.Raw),
    ],
)
def test_public_key_is_extracted_for_all_algorithms(key, encoding, public_format):
    certificate = build_certificate(key=key)
    (facts,) = parse_certificates(encode_pem(certificate))
    assert facts.public_key == key.public_key().public_bytes(encoding, public_format)


def test_serial_zero_is_accepted_like_go():
    (facts,) = parse_certificates(build_patched_pem(b"\x02\x01\x4d", b"\x02\x01\x00"))
    assert facts.common_name == "ana"


@pytest.mark.parametrize(
    ("original", "corrupted"),
    [
        pytest.param(b"\x02\x01\x4d", b"\x04\x01\x4d", id="serial"),
        pytest.param(b"\x0c\x02ca", b"\x0c\x03ca", id="issuer"),
        pytest.param(b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01", b"\x04\x07\x2a\x86\x48\xce\x3d\x02\x01", id="algorithm"),
    ],
)
def test_corruption_in_unreported_field_invalidates_certificate(original, corrupted):
    assert parse_certificates(build_patched_pem(original, corrupted)) == [None]


@pytest.mark.parametrize(("number", "is_read"), [(2**31 - 1, True), (2**31, False)])
def test_oid_component_limit_matches_go(number, is_read):
    name = x509.Name([x509.NameAttribute(x509.ObjectIdentifier(f"1.2.{number}"), "a")])
    assert all(parse_certificates(encode_pem(build_certificate(name)))) == is_read


def test_invalid_certificate_keeps_index_in_bundle():
    valid_pem = encode_pem(build_certificate())
    lines = valid_pem.splitlines(keepends=True)
    invalid_date_pem = build_patched_pem(b"310203", b"311303")
    bundle = [
        "a remark\n",
        valid_pem.replace("\n", "\r\n"),
        valid_pem[:200],
        "".join(lines[:2] + lines[3:]),
        invalid_date_pem,
        valid_pem,
    ]
    assert [bool(facts) for facts in parse_certificates("".join(bundle))] == [True, False, False, False, True]
    assert parse_certificates("no PEM") == []


def test_corrupt_input_never_raises():
    rng = random.Random(2)
    der = build_certificate().public_bytes(Encoding.DER)
    for position in range(len(der)):
        assert parse_certificates(ssl.DER_cert_to_PEM_cert(der[:position])) == [None]
        corrupted = der[:position] + bytes([rng.randrange(256)]) + der[position + 1 :]
        assert len(parse_certificates(ssl.DER_cert_to_PEM_cert(corrupted))) == 1


@pytest.mark.parametrize(
    ("token", "subject", "expiry"),
    [
        ("e30.eyJzdWIiOiJhbmEiLCJleHAiOjV9.c2ln", "ana", 5),
        ("e30.eyJzdWIiOjd9.c2ln", "", None),  # the subject is a number
        ("e30.WzFd.c2ln", "", None),  # the claims are a list
        ("a.é.c", "", None),
        ("abcdef.0123456789abcdef", "", None),
    ],
)
def test_jwt_subject_and_expiry(token, subject, expiry):
    assert (jwt.get_token_subject(token), jwt.get_token_expiry(token)) == (subject, expiry)
