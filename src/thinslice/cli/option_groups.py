"""Options that several commands share, declared once as a function's parameters."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def with_options(*groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command each group's options. What the groups return are its first arguments."""
    shared = [inspect.signature(group).parameters for group in groups]

    def decorate(command: Command) -> Command:
        own = dict(list(inspect.signature(command).parameters.items())[len(groups) :])

        @functools.wraps(command)
        def wrapper(*earlier: object, **given: Any) -> None:
            made = (
                g(**{n: given[n] for n in names}) for g, names in zip(groups, shared, strict=True)
            )
            command(*made, *earlier, **{name: given[name] for name in own if name in given})

        parameters = own | {name: each for names in shared for name, each in names.items()}
        vars(wrapper)["__signature__"] = inspect.Signature(list(parameters.values()))
        wrapper.__annotations__ = {name: each.annotation for name, each in parameters.items()}
        return wrapper

    return decorate
