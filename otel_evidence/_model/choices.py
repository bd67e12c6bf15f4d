"""A closed set of names, for inner loops. Python 3.11 takes four times as long to find an enum's member."""

from typing import TYPE_CHECKING, Any

__all__ = ["Choice"]

if TYPE_CHECKING:
    from enum import StrEnum as Choice
else:

    class Choice(str):
        """Each upper-case attribute of a subclass is its one instance of that text, also after pickling.

        Unlike an enum, the class cannot be iterated over or called to look a member up.
        """

        def __init_subclass__(cls) -> None:
            for name in filter(str.isupper, list(vars(cls))):
                member = cls(getattr(cls, name))
                member.name, member.value = name, str(member)
                setattr(cls, name, member)

        def __reduce__(self) -> tuple[Any, ...]:
            return getattr, (type(self), self.name)
