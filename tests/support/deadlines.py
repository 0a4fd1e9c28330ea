"""Helpers for grants with `until`, and for the expiry of their tokens."""

from __future__ import annotations

import base64
import datetime
import json
import time

from .grants_environment import build_grant, read_token

MINUTE_SECONDS, HOUR_SECONDS, DAY_SECONDS = 60, 3600, 86400
EXPIRY_LEEWAY_SECONDS = 71  # a server may accept a cached token for this long after its expiry


def format_future_timestamp(seconds):
    return format_timestamp(time.time() + seconds)


def format_timestamp(seconds):
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_timestamp(timestamp):
    return datetime.datetime.fromisoformat(timestamp).timestamp()


def build_on_call_grant(people, until, contexts="prod", **fields):
    return build_grant(contexts, people, "cluster-admin", until=until, suffix="oncall", **fields)


def get_token_expiry(path, context):
    claims = read_token(path, context).split(".")[1]
    return json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"]


def expires_at_deadline(until, path, context="prod-oncall"):
    """Whether the token of `context` is valid until shortly before `until`, and never after it."""
    return EXPIRY_LEEWAY_SECONDS <= parse_timestamp(until) - get_token_expiry(path, context) < 3 * MINUTE_SECONDS
