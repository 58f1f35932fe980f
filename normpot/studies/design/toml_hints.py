"""Turns the TOML parser's complaint about a line into the change that would mend it."""

import re

from normpot.core.errors import brief
from normpot.core.numbers import number_hint

_SMART_QUOTES = "“”„‘’«»"


def _for_value(value: str) -> str:
    if value.lower() in ("true", "false", "yes", "no", "on", "off"):
        return (
            f"write {'true' if value.lower() in ('true', 'yes', 'on') else 'false'}, in lower case"
        )
    if value.lower() in ("none", "null"):
        return 'write "none", in quotes'
    if hint := number_hint(value):
        return hint
    if re.fullmatch(r"[^\W\d][\w .?-]*", value):
        return f'put text in quotes: "{value[:60]}"'
    return ""


def _for_line(line: str) -> str:
    line = line.partition("#")[0].strip()
    if any(quote in line for quote in _SMART_QUOTES):
        return 'use straight quotes ("), not curly ones'
    if odd := [char for char in line if char != "\t" and not char.isprintable()]:
        return f"replace the invisible character U+{ord(odd[0]):04X}"
    if line.startswith("```"):
        return "remove the fence that was copied with the text"
    if header := re.fullmatch(r"\[arms\.([^\"']*[^\w\"'-][^\"']*)\]", line, re.ASCII):
        return f'put the name in quotes: [arms."{header[1][:60]}"]'
    if re.fullmatch(r"\[(sweeps|contrasts)\]", line):
        return f"write [{line}], in double brackets, above each of them"
    if re.match(r"[\w-]+\s*:", line):
        return "write key = value, with an equals sign"
    value = line.partition("=")[2].strip()
    items = value.strip("[]").split(",") if value.startswith("[") else [value]
    wrong = (item.strip() for item in items if item.strip() not in ("true", "false"))
    return next(filter(None, map(_for_value, wrong)), "")


def explained(text: str, error: Exception) -> str:
    """Returns the parser's message, followed by the line and its fix where that is known."""
    place = re.search(r"at line (\d+)|at end of document", str(error))
    lines = text.split("\n")
    if not place:
        return str(error)
    line = lines[int(place[1]) - 1 if place[1] else -1].strip()
    if "overwrite" in str(error):
        return f"{error}; {brief(line)} sets a key a second time; remove one"
    hint = _for_line(line[:500])
    return f"{error}; in {brief(line)}, {hint}" if hint else str(error)
