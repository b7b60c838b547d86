"""datetime, time and zoneinfo."""

import time
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from . import cases


@cases()
def dates() -> None:
    moment, week, lisbon = datetime(2026, 3, 14, 9, 26, 53, tzinfo=UTC), timedelta(7), ZoneInfo("Europe/Lisbon")
    past, future = datetime(1995, 7, 1, tzinfo=lisbon), datetime(2050, 7, 1, tzinfo=lisbon)
    date(2026, 3, 14).weekday()
    timedelta(hours=5).total_seconds()
    datetime.now()
    datetime.fromtimestamp(1e9, UTC)
    datetime.fromisoformat("2026-03-14T09:26:53+00:00")
    datetime.strptime("14 Mar 2026", "%d %b %Y")
    (moment + week - moment).days
    moment.replace(hour=1)
    moment.isoformat()
    moment.strftime("%d %b %Y %H:%M")
    moment.timestamp()
    moment.astimezone(lisbon)
    past < moment
    past.utcoffset()
    future.utcoffset()
    ZoneInfo("Europe/Lisbon")
    ZoneInfo.no_cache("Europe/Lisbon")
    time.strftime("%H:%M", time.localtime())
