---
bugfixes:
  - >-
    cluster, user, config and the distribute role - a write no longer replaces a valid certificate, key or token with one
    that kubectl cannot use, such as non-PEM data, another certificate's key or an incomplete JWT. Data that was
    base64-encoded twice is always refused. Other invalid values in a new entry get a warning.
  - info, the audit and the credentials lookup - these use the same validator, and so also report an incomplete JWT.
  - The kubeconfigs in ``examples/files`` have real certificates, so that the credentials lookup accepts them.
