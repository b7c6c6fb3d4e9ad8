"""Fields that take more than they hold, such as a duration that may be given as `6h`.

A type checker derives a model's constructor from its fields. These tell it both types, and do nothing at run time.
"""

from typing import TYPE_CHECKING, Any, Generic, TypeVar

Held = TypeVar("Held")
Given = TypeVar("Given")

if TYPE_CHECKING:

    class Parsed(Generic[Held, Given]):
        """Checkers take a constructor's argument from a descriptor's `__set__`, and an attribute from its `__get__`."""

        def __get__(self, model: object, owner: object = None) -> Held: ...

        def __set__(self, model: object, value: Given) -> None: ...

else:

    class Parsed:
        def __class_getitem__(cls, types):
            held, _given = types
            return held


def default(value: object) -> Any:
    """The default of a Parsed field, which a checker would otherwise want to be a descriptor."""
    return value
