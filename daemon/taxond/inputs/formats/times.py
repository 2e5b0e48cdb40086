"""Times as crawlers and spreadsheets spell them."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

from taxond_core.errors import BadRecord

# Unix seconds or milliseconds since 1973, but not 202604170830.
_UNIX_TIME = re.compile(r"(?!20\d{10}$)\d{9,13}(?:[.,]\d+)?")
# Spreadsheets count days from the epoch. A smaller number, such as a year alone, is no day since 1954.
_DAY_NUMBER, _SPREADSHEET_EPOCH = re.compile(r"[2-9]\d{4}(?:[.,]\d+)?"), datetime(1899, 12, 30)
# Java prints zones by name. CST, IST and others that name several zones are left out.
_ZONES = "PST-8 MST-7 PDT-7 MDT-6 EST-5 CDT-5 EDT-4 BRT-3 WET+0 CET+1 BST+1 WEST+1 EET+2 CEST+2 MSK+3 EEST+3 HKT+8"
_ZONES += " SGT+8 JST+9 KST+9 AEST+10 AEDT+11 NZST+12 NZDT+13"
_ZONE_SECONDS = {zone: int(hours) * 3600 for zone, hours in re.findall(r"([A-Z]+)(\S+)", _ZONES)}


def standard_time(time: str | float) -> str | float | None:
    """ISO 8601 or Unix time. None, which leaves the record's own timestamp in force, if the zone is unknown."""
    if (value := str(time).strip()) in ("", "0"):
        return None
    if _UNIX_TIME.fullmatch(value):
        return float(value.replace(",", "."))
    try:
        datetime.fromisoformat("" if len(value) > 8 and value.isdigit() else value)
    except ValueError:
        return _parsed(value[:100])
    return value


@lru_cache(maxsize=1024)
def _parsed(value: str) -> str | None:
    if _DAY_NUMBER.fullmatch(value):
        return (_SPREADSHEET_EPOCH + timedelta(seconds=round(float(value.replace(",", ".")) * 86400))).isoformat()
    from dateutil.parser import parse

    def offset(zone: str | None, seconds: int | None) -> int:
        return _ZONE_SECONDS[zone] if zone and seconds is None else seconds or 0

    # "GMT+02:00" is two hours ahead, which the parser would read as POSIX does: two hours behind.
    value = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", value)
    day_first = (False,) * 2 if value[:4].isdigit() else (True,) * 2 if "." in value[1:3] else (False, True)
    # A second reading shows up a value that lacks its year, month or day, or could have them in either order.
    trials = zip((datetime(2000, 1, 1), datetime(2004, 3, 3)), day_first, strict=True)
    try:
        readings = {parse(value, default=day, dayfirst=order, tzinfos=offset).isoformat() for day, order in trials}
    except KeyError:
        return None
    except ValueError, ArithmeticError:
        raise BadRecord("bad_time", f"{value!r} is no time; write it as 2026-03-01T10:15:30Z") from None
    if len(readings) > 1 or (value.isdigit() and len(value) < 12):
        raise BadRecord("bad_time", f"{value!r} does not name one day; write it as year-month-day")
    return readings.pop()
