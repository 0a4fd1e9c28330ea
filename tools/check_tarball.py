"""Run galaxy-importer's offline checks on a tarball, and fail on its warnings as well as its errors."""

from __future__ import annotations

import logging
import logging.handlers
import sys

from galaxy_importer import collection, config


def main(tarball: str) -> None:
    warning_handler = logging.handlers.BufferingHandler(capacity=sys.maxsize)
    warning_handler.setLevel(logging.WARNING)
    logger = logging.getLogger("importer")
    logger.addHandler(warning_handler)
    with open(tarball, "rb") as stream:
        collection.import_collection(stream, logger=logger, cfg=config.Config({"offline_ansible_lint": True}))
    if warning_handler.buffer:
        sys.exit("\n".join(record.getMessage() for record in warning_handler.buffer))
    print(f"galaxy-importer accepts {tarball}")


if __name__ == "__main__":
    main(sys.argv[1])
