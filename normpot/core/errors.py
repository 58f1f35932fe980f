"""The errors that normpot explains in one line."""

import contextlib
import difflib
import warnings
from collections.abc import Iterable, Iterator

MOST_CHOICES = 12  # That a message lists.


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message names the cause and the fix."""


class MissingExtraError(InputError, ImportError):
    """The request needs an optional part that is not installed."""


class PluginError(InputError):
    """A user's own code failed or gave a wrong result. The message names its file and line."""


class SettingWarning(UserWarning):
    """A setting was accepted, but it can have no effect, given the others."""


def warn(messages: Iterable[str]) -> None:
    """Gives each message as a `SettingWarning`, at the line that called the public function."""
    for message in messages:
        warnings.warn(message, SettingWarning, stacklevel=3)


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Returns the error for a name that is not among `choices`, with the nearest one if any."""
    choices, folded = list(choices), str(name).casefold()
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(folded, by_folded, n=1)
    nearest = [by_folded[one] for one in close or by_folded if close or (folded and folded in one)]
    if nearest:
        return InputError(f"unknown {kind} {brief(name)}; did you mean {nearest[0]!r}?")
    listed = ", ".join(choices[:MOST_CHOICES])
    if len(choices) > MOST_CHOICES:
        listed += f" and {len(choices) - MOST_CHOICES:,} more"
    return InputError(f"unknown {kind} {brief(name)}; choose from {listed}")


def brief(value: object, limit: int = 80) -> str:
    """Quotes a value on one short line."""
    text = " ".join(repr(value).splitlines())
    return text if len(text) <= limit else text[: limit - 3] + "..."


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Puts the name of a place in the user's input before any `InputError` that is raised."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None
