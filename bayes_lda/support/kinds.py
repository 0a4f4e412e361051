"""The names under which saved files know the package's classes."""

from typing import Any, ClassVar

KINDS: dict[str, Any] = {}
"""Every class that a file may name. Loading builds these and nothing else, so it runs no code."""


class Named:
    """A class that states its ``kind``. A subclass that states none is saved as its parent."""

    kind: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" not in vars(cls):
            return
        known = KINDS.get(cls.kind, cls)
        if known.__qualname__ != cls.__qualname__:  # the same name is a module being reloaded
            raise TypeError(f"{known.__name__} already has the kind {cls.kind!r}.")
        KINDS[cls.kind] = cls
