"""Install conda-forge packages into a directory, with no root and no conda: PREFIX SPEC..."""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(prefix: Path, specs: list[str]) -> None:
    cache = prefix.parent / "cache"
    records = await solve(
        ["conda-forge"], specs, gateway=Gateway(cache_dir=cache / "index"), virtual_packages=VirtualPackage.detect()
    )
    await install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).absolute(), sys.argv[2:]))
    os._exit(0)  # rattler's threads sometimes abort the interpreter while it shuts down
