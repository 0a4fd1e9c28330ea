"""A persistent connection that can never be opened."""

from __future__ import annotations

from ansible.plugins.connection import local


class Connection(local.Connection):
    force_persistence = True
