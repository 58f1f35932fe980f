"""Numbers as people type them: what is read, and the advice for what is not."""

import ast
import math
import numbers
import re
from typing import Self

from normpot.core.errors import InputError, brief

MAX_SEED = 2**32 - 1
_FACTORS = {"k": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "g": 1e9, "billion": 1e9, "%": 0.01}


class Dotted(float):
    """A number that was written as 500.000 is, which to much of the world is half a million."""

    def __new__(cls, text: str) -> Self:
        made = super().__new__(cls, text)
        made.text = text
        return made

    text: str

    def __getnewargs__(self) -> tuple[str]:  # type: ignore[override]
        return (self.text,)


def decimal(text: str) -> float:
    """Reads a float, and remembers if its dot may have been meant to mark thousands."""
    return Dotted(text) if re.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}", text) else float(text)


def literal(text: str) -> object:
    """Returns the number, list or tuple that `text` spells, or else `text`. It runs no code."""
    for convert in (int, decimal, ast.literal_eval):
        try:
            return convert(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def _as_number(value: object) -> float | None:
    number = literal(value) if isinstance(value, str) else value
    if not isinstance(number, numbers.Real) or isinstance(number, bool):
        return None
    return int(number) if isinstance(number, numbers.Integral) else float(number)


def number_hint(text: str) -> str:
    """Says how to write a number that was typed as in prose, such as 2M. Otherwise returns ""."""
    text = text.strip().lower().replace("−", "-")
    if short := re.fullmatch(rf"(-?\d*\.?\d+) ?({'|'.join(_FACTORS)})", text):
        return f"write {float(short[1]) * _FACTORS[short[2]]:_.12g}"
    if re.fullmatch(r"-?[1-9]\d{0,2}([,. ']\d{3})+", text) and _as_number(text) is None:
        whole = re.sub(r"[,. ']", "_", text)
        if re.fullmatch(r"-?\d+,\d{3}", text):
            return f"write {whole}, or {text.replace(',', '.')} if the comma marks decimals"
        return f"write {whole}"
    if fraction := re.fullmatch(r"(-?)(?:(\d+),|\.)(\d+)", text):
        return f"write {fraction[1]}{fraction[2] or 0}.{fraction[3]}"
    return ""


def _refusal(wanted: str, value: object, low: float, high: float, style: str) -> InputError:
    if math.isfinite(low) and math.isfinite(high):
        wanted += f" from {low:{style}} to {high:{style}}"
    elif math.isfinite(low):
        wanted += f" of at least {low:{style}}"
    elif math.isfinite(high):
        wanted += f" of at most {high:{style}}"
    hint = number_hint(value) if isinstance(value, str) and _as_number(value) is None else ""
    return InputError(f"{wanted}, not {brief(value)}" + (f"; {hint}" if hint else ""))


def _within(value: object, low: float, high: float) -> float | None:
    number = _as_number(value)
    return number if number is not None and low <= number <= high and abs(number) < 1e308 else None


def whole_number(name: str, value: object, low: float, high: float) -> int:
    """Returns `value` as an int. A count may be written as a float or as text, such as 1e6."""
    if isinstance(written := literal(value) if isinstance(value, str) else value, Dotted):
        other = f", or {written:g} if the dot marks decimals" if written.is_integer() else ""
        advice = f"write {written.text.replace('.', '_')}{other}"
        raise InputError(f"{name} must be a whole number, not {written.text}; {advice}")
    number = _within(value, low, high)
    if number is None or number != int(number):
        raise _refusal(f"{name} must be a whole number", value, low, high, ",.0f")
    return int(number)


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Returns `value`, which may be text, as a finite float within the bounds."""
    number = _within(value, low, high)
    if number is None:
        raise _refusal(f"{name} must be a number", value, low, high, "g")
    return float(number)


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, MAX_SEED)
