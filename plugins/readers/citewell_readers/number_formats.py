"""Shows a spreadsheet's number as its format code says: 0.256 as `25.6%`, 45366 as `2024年3月15日`."""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import cache, partial

Show = Callable[[float], str]

# Codes that a file only names by number. Those that follow the reader's locale are given in ISO order.
BUILT_IN = (
    {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 48: "##0.0E+0"}
    | {12: "# ?/?", 13: "# ??/??", 14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy"}
    | {18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 30: "yyyy-mm-dd"}
    | {31: "yyyy年m月d日", 32: "h时mm分", 33: "h时mm分ss秒", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"}
    | dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)")
    | dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)")
    | dict.fromkeys((27, 36, 50, 52, 57), "yyyy年m月")
    | dict.fromkeys((28, 29, 51, 53, 54, 58), "m月d日")
    | dict.fromkeys((34, 55), "上午/下午h时mm分")
    | dict.fromkeys((35, 56), "上午/下午h时mm分ss秒")
)
DATE_FIELDS = (
    {"y": "{0:%y}", "yy": "{0:%y}", "yyy": "{0.year}", "yyyy": "{0.year}"}
    | {"m": "{0.month}", "mm": "{0.month:02}", "mmm": "{0:%b}", "mmmm": "{0:%B}", "mmmmm": "{0:%b}"}
    | {"d": "{0.day}", "dd": "{0.day:02}", "ddd": "{0:%a}", "dddd": "{0:%A}", "aaa": "{day}", "aaaa": "星期{day}"}
    | {"h": "{hour}", "hh": "{hour:02}", "s": "{0.second}", "ss": "{0.second:02}"}
    | {"am/pm": "{0:%p}", "上午/下午": "{half}午", "[h]": "{hours}", "[m]": "{minutes}", "[s]": "{seconds}"}
    | {"[hh]": "{hours:02}", "[mm]": "{minutes:02}", "[ss]": "{seconds:02}"}
)
TOKEN = re.compile(
    r'"[^"]*"|[\\_*!].|\[[^\]]*\]|general|G/通用格式|am/pm|上午/下午|e[+-]|y+|m+|d+|h+|s+|a{3,4}|.', re.I
)
CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+\.?\d*)\]")
COMPARE = {
    "<=": operator.le,
    ">=": operator.ge,
    "<>": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
DATE_PART = re.compile(r"y+|m+|d+|h+|s+|a{3,4}|\[(?:h+|m+|s+)\]")
GENERAL = ("general", "g/通用格式", "@")
DIGITS = ("0", "#", "?")
ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


def general(value: float) -> str:
    return f"{value:.15g}"


@cache
def formatter(code: str, from_1904: bool = False) -> Show:
    if code.lower() in GENERAL:
        return general
    sections: list[list[str]] = [[]]
    for token in TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    sections = [tokens for tokens in sections[:3] if "@" not in tokens] or [["general"]]
    shows = [_section(tokens, from_1904) for tokens in sections]
    conditions = [next(filter(None, map(CONDITION.fullmatch, tokens)), None) for tokens in sections]
    is_conditional = any(conditions)
    is_calendar = any(token.lower()[0] in "yd" for token in sections[0])

    def show(value: float) -> str:
        if is_calendar and value < 1:  # No day that Excel can show.
            return general(value)
        if is_conditional:
            at = next((at for at, c in enumerate(conditions) if not c or COMPARE[c[1]](value, float(c[2]))), 0)
        else:
            at = 1 if value < 0 and len(shows) > 1 else 2 if value == 0 and len(shows) > 2 else 0
        try:
            text = shows[at](abs(value)).strip()
        except (ArithmeticError, ValueError):
            return general(value)
        is_signed = value < 0 and (at != 1 or is_conditional) and text != shows[at](0).strip()
        return f"-{text}" if is_signed and not text.startswith("-") else text

    return show


def _section(tokens: list[str], from_1904: bool) -> Show:
    if any(DATE_PART.fullmatch(token.lower()) for token in tokens):
        return _date(tokens, from_1904)
    places = [at for at, token in enumerate(tokens) if token in DIGITS or token.lower() in GENERAL]
    if not places:
        return lambda _: "".join(map(_literal, tokens))
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    power = 2 * tokens.count("%")
    while tokens[end : end + 1] == [","]:
        end, power = end + 1, power - 3
    before, after = "".join(map(_literal, tokens[:start])), "".join(map(_literal, tokens[end:]))
    digits = _digits(tokens[start : places[-1] + 1], power)
    return lambda value: before + digits(value) + after


def _digits(tokens: list[str], power: int) -> Show:
    if any(token.lower() in GENERAL for token in tokens):
        return general
    if "/" in tokens:
        return partial(_fraction, 10 ** max(len(tokens) - tokens.index("/") - 1, 1) - 1)
    exponent = next((at for at, token in enumerate(tokens) if token.lower() in ("e+", "e-")), None)
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, decimals = tokens[:point], [token for token in tokens[point:exponent] if token in DIGITS]
    if exponent is not None:
        return lambda value: f"{value:.{len(decimals)}E}"
    step, needed, padded = Decimal(1).scaleb(-len(decimals)), decimals.count("0"), whole.count("0")
    is_mask = any(token not in (*DIGITS, ",") for token in whole)
    style = ",f" if "," in whole and not is_mask else "f"

    def show(value: float) -> str:
        rounded = ROUNDING.quantize(Decimal(general(value)).scaleb(power), step)
        integer, _, fraction = format(rounded, style).partition(".")
        integer, fraction = integer.lstrip("0").zfill(padded), fraction.rstrip("0").ljust(needed, "0")
        return (_mask(whole, integer) if is_mask else integer) + (fraction and f".{fraction}")

    return show


def _mask(tokens: list[str], integer: str) -> str:
    """Digits set among other characters, as in a telephone number."""
    digits = list(integer)
    shown = [(digits.pop() if digits else "") if token in DIGITS else _literal(token) for token in reversed(tokens)]
    return "".join([*digits, *reversed(shown)]).replace(",", "")


def _fraction(largest_denominator: int, value: float) -> str:
    whole, part = divmod(Fraction(value).limit_denominator(largest_denominator), 1)
    return " ".join(str(each) for each in (whole, part) if each) or "0"


def _date(tokens: list[str], from_1904: bool) -> Show:
    codes = [token.lower() for token in tokens]
    twelve_hours = "am/pm" in codes or "上午/下午" in codes
    pieces = [DATE_FIELDS.get(code) for code in codes]
    parts = [(at, code.lstrip("[")[0]) for at, code in enumerate(codes) if DATE_PART.fullmatch(code)]
    for place, (at, _) in enumerate(parts):
        # After hours or before seconds, `m` means minutes.
        is_time = (place and parts[place - 1][1] == "h") or [unit for _, unit in parts[place + 1 : place + 2]] == ["s"]
        if is_time and codes[at] in ("m", "mm"):
            pieces[at] = f"{{0.minute:0{len(codes[at])}}}"
    literals = (_literal(token).replace("{", "{{").replace("}", "}}") for token in tokens)
    template = "".join(piece or literal for piece, literal in zip(pieces, literals, strict=True))
    template = re.sub(r"\.(0{1,3})", lambda zeros: f".{{milliseconds:.{len(zeros[1])}}}", template)

    def show(value: float) -> str:
        # Excel counts a 29 February 1900, which never was.
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 if value >= 60 else 31)
        seconds, milliseconds = divmod(math.floor(value * 86_400_000 + 0.5), 1000)
        time = epoch + timedelta(seconds=seconds)
        return template.format(
            time,
            hour=(time.hour % 12 or 12) if twelve_hours else time.hour,
            half="上下"[time.hour // 12],
            day="一二三四五六日"[time.weekday()],
            hours=seconds // 3600,
            minutes=seconds // 60,
            seconds=seconds,
            milliseconds=f"{milliseconds:03}",
        )

    return show


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\!':
        return token[1:-1] if token[0] == '"' else token[1]
    return "" if len(token) > 1 and token[0] in "[_*" else token
