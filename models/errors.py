from collections.abc import Iterable


class InputError(Exception):
    """Input that cannot be used. The message names the cause and, where there is one, the fix."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence to add to a message, with its leading space, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(typed, list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""
