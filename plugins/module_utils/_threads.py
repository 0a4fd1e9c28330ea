"""Concurrent calls in which one failure does not stop the other calls."""

from __future__ import annotations

from typing import Callable, Iterable, TypeVar

from ._errors import KitError, describe_crash

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = 32
) -> list[Result | KitError]:
    """Return each item's result or error, in order. Any exception is captured: an invalid response can cause one."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and most tasks send no request

    def call_function(item: Item) -> Result | KitError:
        try:
            return function(item)
        except KitError as error:
            return error
        except Exception as error:
            return KitError(describe_crash(error))

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(call_function, items))
