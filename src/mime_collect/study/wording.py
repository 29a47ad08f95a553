"""The status in sentences, which the terminal and the report share."""

from __future__ import annotations

from datetime import date

from mime_collect.study.status import RECENT_DAYS, Status, Tally

_TREND_DAYS = 4


def _size(count: float) -> str:
    for unit, worth in (("TB", 1e12), ("GB", 1e9)):
        if count >= worth:
            return f"{count / worth:.1f} {unit}"
    return f"{count / 1e6:.1f} MB"


def _progress(status: Status) -> str:
    total = status.total
    words = f"{total.accepted:,} accepted of {status.quota:,} wanted; {total.rejected:,} rejected"
    if status.incomplete:
        words += f"; {status.incomplete:,} interrupted, unfinished or damaged"
    return f"{words}; {status.simulated:,} simulated" if status.simulated else words


def _recording(status: Status) -> str:
    takes = [f"{r.participant}, {r.task}, {r.take} on {r.station}" for r in status.recording]
    words = "; ".join(takes) or "nothing"
    if status.unstored_takes:
        words += f"; {status.unstored_takes} cut-off takes wait for `mime recover`"
    return words


def _backlog(status: Status) -> str:
    backlog = status.backlog
    words = (
        f"{backlog.pending:,} waiting, since {backlog.oldest}" if backlog.oldest else "none waiting"
    )
    if backlog.disputed:
        words += f"; {backlog.disputed:,} of them disputed"
    return f"{words}; {backlog.judged_today:,} judged today"


def _trend(days: dict[str, Tally]) -> str:
    judged = [(day, tally) for day, tally in days.items() if tally.judged]
    rates = [
        f"{tally.rejection:.0%} of {tally.judged:,} on {date.fromisoformat(day):%d %b}"
        for day, tally in judged[-_TREND_DAYS:]
    ]
    return ", ".join(rates) or "no verdict yet"


def _finish(status: Status) -> str:
    forecast = status.forecast
    if not forecast.demos_to_record:
        return "nothing is left to record"
    left = f"about {forecast.demos_to_record:,} more to record"
    if not forecast.demos_a_day:
        return f"unknown: {left}, and none in the last {RECENT_DAYS} days"
    return f"{forecast.finish or 'not in sight'}: {left}, at {forecast.demos_a_day:,.1f} a day"


def _disk(status: Status) -> str:
    disk = status.disk
    words = f"{_size(disk.used_bytes)} used, {_size(disk.free_bytes)} free"
    if not disk.needed_bytes:
        return words
    words += f"; the rest needs {_size(disk.needed_bytes)}"
    if disk.needed_bytes <= disk.free_bytes:
        return f"{words}, which fits"
    return f"{words}, which DOES NOT FIT" + (f": full on {disk.full}" if disk.full else "")


def sentences(status: Status) -> dict[str, str]:
    """By heading."""
    words = {
        "Progress": _progress(status),
        "Recording now": _recording(status),
        "Review": _backlog(status),
        "Rejected": _trend(status.days),
        "Given nothing": ", ".join(status.given_nothing) or "nobody",
        "Nothing today": ", ".join(status.nothing_today) or "nobody else",
        "Finish": _finish(status),
        "Disk": _disk(status),
    }
    if status.without_consent:
        words["No consent"] = f"none on record for {', '.join(status.without_consent)}"
    if status.alike_names:
        pairs = "; ".join(" and ".join(pair) for pair in status.alike_names)
        words["One person?"] = f"{pairs}: answer with `mime edit`"
    return words
