"""Read dates, times, amounts and numbers from fillers, with dateutil and price-parser.

A filler that is ambiguous, or that only a reference date could settle, has no normal form: it is never guessed.
"""

import re
import warnings
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from tutee.kinds.slots.schema import SlotType

_LONGEST = 60  # Characters.
_TYPICAL = 0.7  # The share of a slot's fillers that must read as a type for the slot to have it.
_FEWEST = 3
_DEFAULTS = datetime(2004, 1, 1, 1, 1), datetime(2008, 3, 15, 2, 2)  # A field that differs was not in the filler.
_MERIDIEM = re.compile(r"(?<![a-z])[ap]\.?\s?m\b", re.IGNORECASE)
_NOON = re.compile(r"(12(:00)?\s*)?noon", re.IGNORECASE)
_DOTTED_TIME = re.compile(r"(?<![\d.])(\d\d?)\.(\d\d)(?![\d.])")
_YEAR_FIRST = re.compile(r"\s*\d{4}\D")
_NUMBER = re.compile(
    r"(\d(?:[\d.,']|[ \xa0\u202f](?=\d{3}\b))*(?<=\d)|(?<!\w)\.\d+)"
    r"\s?(k|m|mn|mln|million|bn|billion|thousand|trillion)?\b",
    re.IGNORECASE,
)
_ZEROS = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "mln": 6, "million": 6, "bn": 9, "billion": 9, "trillion": 12}
_RANGE = re.compile(r"\W*([-–—]|\bto\b|\band\b)\W*([A-Z]{3}\s*)?")


@lru_cache(maxsize=50_000)
def normal_form(text: str, slot_type: SlotType) -> Any:
    """ISO 8601 for a date or a time, a number, or an amount with its currency. None if the text is not one."""
    if slot_type == "text":
        return text
    if len(text) > _LONGEST:
        return None
    if slot_type in ("number", "amount"):
        return _amount(text) if slot_type == "amount" else _number(text)
    return _time(text, slot_type == "time-12") if slot_type.startswith("time") else _date(text, slot_type)


def learn_type(fillers: Sequence[str]) -> SlotType:
    """The type that most of a slot's fillers read as, with the clock and the order of day and month that they use."""
    numeric = [filler for filler in fillers if any(map(str.isdigit, filler)) and len(filler) <= _LONGEST]
    enough = max(_FEWEST, _TYPICAL * len(fillers))
    if len(numeric) < enough:
        return "text"
    if sum(normal_form(filler, "time") is not None for filler in numeric) >= enough:
        return "time-12" if any(map(_MERIDIEM.search, numeric)) else "time"
    if sum(normal_form(filler, "number") is not None for filler in numeric) >= enough:
        return "text" if any(re.match(r"[0+]\d", filler) for filler in numeric) else "number"  # Those are codes.
    if sum(normal_form(filler, "date-dmy") is not None for filler in numeric) >= enough:
        return _date_order(numeric)
    amounts = [normal_form(filler, "amount") for filler in numeric]
    return "amount" if sum(bool(amount and amount["currency"]) for amount in amounts) >= enough else "text"


def _date_order(fillers: Sequence[str]) -> SlotType:
    pairs = [match.groups() for filler in fillers if (match := re.match(r"\s*(\d\d?)[./-](\d\d?)\b", filler))]
    day_first = any(int(first) > 12 for first, _ in pairs)
    month_first = any(int(second) > 12 for _, second in pairs)
    return "date" if day_first == month_first else "date-dmy" if day_first else "date-mdy"


def _fields(text: str, day_first: bool = False) -> dict[str, int]:
    """The fields of a date and time that the text itself gives."""
    from dateutil.parser import parse

    try:
        with warnings.catch_warnings(action="ignore"):
            one, other = (parse(text, default=default, dayfirst=day_first, ignoretz=True) for default in _DEFAULTS)
    except ValueError, ArithmeticError:
        return {}
    names = ("year", "month", "day", "hour", "minute")
    return {name: getattr(one, name) for name in names if getattr(one, name) == getattr(other, name)}


def _time(text: str, twelve_hours: bool) -> str | None:
    if _NOON.fullmatch(text):
        return "12:00"
    meridiem = _MERIDIEM.search(text)
    fields = _fields(_DOTTED_TIME.sub(r"\1:\2", text) if meridiem else text)
    if "hour" not in fields or fields.keys() - {"hour", "minute"} or not (meridiem or ":" in text):
        return None
    if twelve_hours and not meridiem and 1 <= fields["hour"] <= 12 and not text.startswith("0"):
        return None
    return f"{fields['hour']:02}:{fields.get('minute', 0):02}"


def _date(text: str, slot_type: SlotType) -> str | None:
    orders = [False] if _YEAR_FIRST.match(text) else {"date-dmy": [True], "date-mdy": [False]}.get(slot_type)
    fields, *others = (_fields(text, day_first) for day_first in orders or [False, True])
    if any(other != fields for other in others) or "month" not in fields or not fields.keys() & {"year", "day"}:
        return None
    date = f"{fields['year']:04}" if "year" in fields else "-"
    date += "".join(f"-{fields[name]:02}" for name in ("month", "day") if name in fields)
    return date + (f"T{fields['hour']:02}:{fields.get('minute', 0):02}" if {"day", "hour"} <= fields.keys() else "")


def _quantity(digits: str, multiplier: str | None) -> int | float | None:
    from price_parser import Price

    # To price-parser, a mark before three digits parts thousands, which it does not in 1.125 million or 0.125.
    fraction = re.fullmatch(r"0?\.\d+", digits) or (multiplier and re.fullmatch(r"\d+\.\d+", digits))
    amount = Decimal(digits) if fraction else Price.fromstring(digits.replace("'", "")).amount
    if amount is None:
        return None
    amount = amount.scaleb(_ZEROS.get((multiplier or "").lower(), 0))
    return int(amount) if amount == amount.to_integral_value() else float(amount)


def _number(text: str) -> int | float | None:
    match = _NUMBER.fullmatch(text.removeprefix("-"))
    if match is None or match[2] == "m" or match[1].count(".") > 1:  # Metres, and versions or dates.
        return None
    quantity = _quantity(*match.groups())
    return quantity and (-quantity if text.startswith("-") else quantity)


def _amount(text: str) -> dict[str, Any] | None:
    """Read an amount. A range also has `to`, and a multiplier at its end, as in 40-50k, is for both numbers."""
    from price_parser import Price

    matches = list(_NUMBER.finditer(text))
    ranged = len(matches) == 2 and _RANGE.fullmatch(text, matches[0].end(), matches[1].start())
    if not (len(matches) == 1 or ranged) or any(map(str.isdigit, _NUMBER.sub("", text))):
        return None
    low, high = (_quantity(match[1], match[2] or matches[-1][2]) for match in (matches[0], matches[-1]))
    if low is None or high is None or low > high:
        return None
    amount = {"amount": -low if text.startswith(("-", "−")) else low, "currency": Price.fromstring(text).currency}
    return amount | {"to": high} if ranged else amount
