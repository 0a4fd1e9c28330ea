"""Input limits, documented in docs/reference/yaml.md."""

from __future__ import annotations

MAX_MIB = 64
MAX_BYTES = MAX_MIB * 1024 * 1024
MAX_DEPTH = 100
MAX_VALUES = 1_000_000

# Documented in docs/reference/requests.md.
MAX_CERTIFICATE_KIB = 64
MAX_JWT_KIB = 128
MAX_RETRY_SECONDS = 60  # total delay over all retries of one request
MAX_PAGES = 200
MAX_LIST_TIMEOUTS = 6  # timeout of a paginated list, as a multiple of the request timeout
