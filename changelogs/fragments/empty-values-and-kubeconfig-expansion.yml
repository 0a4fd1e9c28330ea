---
bugfixes:
  - >-
    credentials lookup - ``~`` and variables in ``KUBECONFIG`` are expanded, as in the modules. If none of its files
    exists, the error says so.
  - config and the distribute role - an empty CA, certificate, key or token in a source no longer replaces a valid one.
  - user, config and the distribute role - a JWT with a ``Bearer`` prefix or literal quotes no longer replaces a valid token.
  - cluster and user - the error for a path in a ``_data`` option names the option that takes a path.
