"""Common calls of zoneinfo."""

from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

LISBON = ZoneInfo("Europe/Lisbon")
PAST, FUTURE = datetime(1995, 7, 1, tzinfo=LISBON), datetime(2050, 7, 1, tzinfo=LISBON)
INSTANT = datetime(2024, 3, 1, tzinfo=UTC)

CALLS: dict[str, Callable[[], object]] = {
    "ZoneInfo cached": lambda: ZoneInfo("Europe/Lisbon"),
    "ZoneInfo load": lambda: ZoneInfo.no_cache("Europe/Lisbon"),
    "ZoneInfo utcoffset from the table": PAST.utcoffset,
    "ZoneInfo utcoffset by the rule": FUTURE.utcoffset,
    "ZoneInfo astimezone": lambda: INSTANT.astimezone(LISBON),
    "ZoneInfo compare with UTC": lambda: PAST < INSTANT,
}
