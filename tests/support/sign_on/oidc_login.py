"""A fake `kubectl oidc-login` with the same flags. It gets an ID token by the authorization code flow with PKCE.

It logs in as SIGN_IN_AS without a browser, trusts the certificate in PROVIDER_CA, and caches nothing.
"""

from __future__ import annotations

import argparse
import base64
import hashlib
import json
import os
import secrets
import ssl
import urllib.error
import urllib.parse
import urllib.request

REDIRECT_URI = "http://localhost:8000"  # never requested: the code is read from the Location header


class _RedirectInterceptor(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments):
        return None if arguments[-1].startswith(REDIRECT_URI) else super().redirect_request(*arguments)


def fetch_id_token(issuer, client_id, scopes):
    tls_context = ssl.create_default_context(cafile=os.environ["PROVIDER_CA"])
    opener = urllib.request.build_opener(
        urllib.request.HTTPSHandler(context=tls_context), urllib.request.HTTPCookieProcessor(), _RedirectInterceptor()
    )
    endpoints = json.load(opener.open(f"{issuer}/.well-known/openid-configuration"))
    client, verifier = {"client_id": client_id, "redirect_uri": REDIRECT_URI}, secrets.token_urlsafe(48)
    authorization_query = {
        "response_type": "code",
        "scope": " ".join(["openid", *scopes]),
        "login_hint": os.environ["SIGN_IN_AS"],
        "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"="),
        "code_challenge_method": "S256",
    }
    redirect_query = {}
    try:
        opener.open(f"{endpoints['authorization_endpoint']}?{urllib.parse.urlencode(client | authorization_query)}")
    except urllib.error.HTTPError as redirect:
        redirect_query = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(redirect.headers["Location"]).query))
    token_request = client | {
        "grant_type": "authorization_code",
        "code": redirect_query["code"],
        "code_verifier": verifier,
    }
    return json.load(opener.open(endpoints["token_endpoint"], urllib.parse.urlencode(token_request).encode()))[
        "id_token"
    ]


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("command", choices=["get-token"])
    parser.add_argument("--oidc-issuer-url", required=True)
    parser.add_argument("--oidc-client-id", required=True)
    parser.add_argument("--oidc-extra-scope", action="append", default=[])
    flags = parser.parse_args()
    if not flags.oidc_issuer_url.startswith("https://127.0.0.1:"):
        parser.error("the issuer is not on loopback")
    token = fetch_id_token(flags.oidc_issuer_url, flags.oidc_client_id, flags.oidc_extra_scope)
    version = json.loads(os.environ["KUBERNETES_EXEC_INFO"])["apiVersion"]
    print(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}))


if __name__ == "__main__":
    main()
