from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from hearth.backup.ledger import Attempts, Copy
from hearth.backup.schedule import what_is_due

START = datetime(2027, 3, 20, 12, tzinfo=UTC)


def live(moments, hour, zone):
    copies, done = {"local": Copy(since=START), "off-site": Copy(since=START)}, []
    for now in moments:
        while work := what_is_due(copies, now, hour, zone):
            done.append((work, now))
            if work == "backup":
                copies["local"].snapshot, copies["local"].backup = str(now), Attempts(tried=now, succeeded=now)
            elif work == "off-site":
                copies["off-site"].snapshot = copies["local"].snapshot
            else:
                copies["local"].drill = copies["off-site"].drill = Attempts(tried=now, succeeded=now)
    return done


@settings(max_examples=30)
@given(st.integers(0, 23), st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "UTC"]))
def test_there_is_one_backup_a_day_and_one_drill_a_week_across_clock_changes(hour, zone):
    done = live((START + timedelta(minutes=30 * step) for step in range(48 * 21)), hour, ZoneInfo(zone))
    backups = [now for work, now in done if work == "backup"]
    assert all(23 <= (b - a) / timedelta(hours=1) <= 25 for a, b in zip(backups, backups[1:], strict=False))  # noqa: RUF007
    assert len(backups) in (20, 21, 22)
    assert backups == [now for work, now in done if work == "off-site"]
    assert sum(work == "drill" for work, _ in done) in (3, 4)


def test_nights_that_were_slept_through_are_made_up_once():
    woke = START + timedelta(days=5)
    done = live([START, woke, woke + timedelta(minutes=1)], 3, ZoneInfo("UTC"))
    assert done == [("backup", woke), ("off-site", woke), ("drill", woke)]


def test_a_failure_is_tried_again_after_an_hour():
    copies = {"local": Copy(since=START, backup=Attempts(tried=START, trouble="No."))}
    due = [what_is_due(copies, START + timedelta(minutes=each), 3, ZoneInfo("UTC")) for each in (59, 61)]
    assert due == [None, "backup"]
