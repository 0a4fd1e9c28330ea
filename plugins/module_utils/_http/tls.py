"""Build an SSLContext that accepts and rejects the same certificates as Go."""

from __future__ import annotations

import contextlib
import os
import ssl
import threading
from typing import TYPE_CHECKING, Iterator

from .._pki.keys import normalize_key_pem
from .._pki.pem import to_pem
from .._pki.x509 import list_usable_certificates, parse_certificates_or_errors
from .errors import ApiError

if TYPE_CHECKING:
    from .settings import ConnectionSettings

_PARTIAL_CHAIN = 0x80000  # lets an intermediate be the CA; ssl names the flag only from Python 3.10
_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:@SECLEVEL=1"  # at level 2, some keys that Go accepts are too short


def create_tls_context(settings: ConnectionSettings) -> ssl.SSLContext:
    # Not create_default_context, which from Python 3.13 rejects certificates that Go accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_flags |= _PARTIAL_CHAIN
    with contextlib.suppress(ssl.SSLError, AttributeError):  # LibreSSL has neither setting
        context.hostname_checks_common_name = False
        context.set_ciphers(_CIPHERS)
    if not settings["server"].startswith("https:"):  # kubectl then reads none of the cluster's TLS settings
        context.load_default_certs()
    elif settings["insecure_skip_tls_verify"]:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif settings["certificate_authority"]:
        _load_ca_bundle(context, settings["certificate_authority"])
    else:
        context.load_default_certs()
    if settings["client_certificate"]:
        _load_client_certificate(context, settings["client_certificate"], settings["client_key"])
    return context


def _load_ca_bundle(context: ssl.SSLContext, bundle: str) -> None:
    for block, _info in list_usable_certificates(bundle):
        with contextlib.suppress(ssl.SSLError):
            context.load_verify_locations(cadata=block.der)
    if not context.cert_store_stats()["x509"]:
        raise ApiError("unusable", "The CA contains no readable PEM certificate. Check the cluster entry.")


def _load_client_certificate(context: ssl.SSLContext, certificate: str, key: str) -> None:
    leaf = next(iter(parse_certificates_or_errors(certificate)), None)
    if isinstance(leaf, str):
        raise ApiError("unusable", f"The client certificate {leaf}. Replace it.")
    chain = "".join(to_pem(block.label, block.der or b"") for block, _info in list_usable_certificates(certificate))
    try:
        with _open_pipe(chain) as chain_path, _open_pipe(normalize_key_pem(key)) as key_path:
            context.load_cert_chain(chain_path, key_path, password="")
    except OSError:  # from a pipe, an invalid key raises the error of OpenSSL's failed seek, not an SSLError
        message = "The client certificate is not PEM, or the key does not match it. Check the user entry."
        raise ApiError("unusable", message) from None


@contextlib.contextmanager
def _open_pipe(content: str) -> Iterator[str]:
    """Yield a path that reads `content` once. ssl loads keys only by path, and a key must never be written to disk."""
    read_fd, write_fd = os.pipe()

    def write_content() -> None:
        with contextlib.suppress(BrokenPipeError), open(write_fd, "wb") as pipe:
            pipe.write(content.encode())

    writer_thread = threading.Thread(target=write_content, daemon=True)  # a long chain may not fit in the pipe
    writer_thread.start()
    try:
        yield f"/dev/fd/{read_fd}"
    finally:
        os.close(read_fd)
        writer_thread.join()
