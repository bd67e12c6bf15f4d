"""An attribute that is worked out when it is first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_set = object.__setattr__  # frozen classes refuse `setattr`


class lazy(Generic[T]):
    """`cached_property` without Python 3.11's lock, which all instances share and a forked child may find held."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make, self._name = make, make.__name__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        # Not through `__dict__`: asking for that builds one, and slows every later read of the instance's attributes.
        _set(instance, self._name, value := self._make(instance))
        return value
