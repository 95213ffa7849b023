import signal
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from hearth.house.clock import span_holding
from tests.support.alone import calling, ended, ever_new_words, runs, switch_on
from tests.support.house import until
from tests.support.model_server import Answer, echo
from tests.support.timed_house import ZONE


def nothing_happens(model):
    """Over several looks of the house."""
    before = len(model.requests)
    time.sleep(0.4)
    return len(model.requests) == before


def rests_after(house, name, turns):
    def resting():
        days = [day for day in runs(house, name)[:1] if day["turns"] == turns and day["resting_until"]]
        return next(each for each in house.ask("GET", "/status") if each["name"] == name)["state"] == "resting" and days

    return until(resting)[0]


def test_a_whole_day_with_rests_a_kill_and_a_clock_that_is_put_back(timed, model, gate):
    words = ever_new_words()

    def live(request):
        if "write_daybook" not in request.tools:
            return echo(request)
        rest = [("write_daybook", {"text": f"I thought about {next(words)}."}), ("rest", {"minutes": 240})]
        return Answer("Resting.") if request.messages[-1][0] == "tool" else Answer(tools=rest)

    timed.set_clock("2031-10-25T06:50Z")  # ten to eight, on the day before the clocks go back
    name, model.rule = switch_on(timed, timed.add_resident(model), "living-days"), live
    timed.say(name, "Good morning")
    assert (nothing_happens(model), runs(timed, name)) == (True, [])
    timed.let_pass(minutes=11)
    rests_after(timed, name, 1)
    timed.let_pass(minutes=230)
    assert nothing_happens(model)

    model.will(["I was about to", gate])
    timed.let_pass(minutes=11)
    until(lambda: not model.script)
    timed.stop(signal.SIGKILL)
    timed.start()
    assert rests_after(timed, name, 3)["tokens"] > 1000  # the call that was cut off is paid for
    timed.set_clock("2031-10-25T21:01Z")
    assert ended(timed, name)["state"] == "over"
    timed.set_clock("2031-10-25T20:00Z")
    rests_after(timed, name, 4)
    timed.set_clock("2031-10-26T07:30Z")  # half past seven now
    assert (ended(timed, name)["state"], nothing_happens(model), len(runs(timed, name))) == ("over", True, 1)
    assert (timed.memory(name) / "daybook/2031-10-25.md").read_text().count("I thought about") == 3

    timed.say(name, "How was your day?")
    assert model.requests[-1].dialogue == ["Good morning", "You said: Good morning", "How was your day?"]
    assert "memory/daybook/2031-10-25.md" in model.requests[-1].messages[-1][1]
    model.will(calling("finish", account="A short day."), "Good night.")
    timed.let_pass(minutes=31)
    until(lambda: [each["state"] for each in runs(timed, name)] == ["done", "over"])
    until(lambda: (timed.memory(name) / "daybook/2031-10-26.md").exists())
    timed.let_pass(hours=2)
    assert nothing_happens(model)
    timed.ask("PATCH", "/resident", {"off": ["living-days"]}, name=name)


def test_a_day_goes_on_when_switched_on_again_and_a_lower_budget_holds_at_once(timed, model):
    timed.set_clock("2031-10-29T10:00Z")
    name, words = timed.add_resident(model), ever_new_words()
    model.rule = lambda asked: Answer(next(words)) if asked.messages[-1][0] == "tool" else calling("rest", minutes=60)
    switch_on(timed, name, "living-days")
    rests_after(timed, name, 1)
    timed.ask("PATCH", "/resident", {"off": ["living-days"]}, name=name)
    switch_on(timed, name, "living-days")
    rests_after(timed, name, 2)
    timed.ask("PATCH", "/alone/budget", {"turns": 2}, name=name, kind="day")
    timed.let_pass(hours=2)
    assert [ended(timed, name)[each] for each in ("state", "turns")] == ["spent", 2]
    timed.ask("PATCH", "/resident", {"off": ["living-days"]}, name=name)


def test_a_scheduled_session_happens_once_on_its_day_and_a_kill_gives_it_no_new_budget(timed, model, gate):
    timed.set_clock("2031-11-03T10:00Z")  # a Monday
    name, words = switch_on(timed, timed.add_resident(model), "sessions"), ever_new_words()
    timed.ask("PATCH", "/alone/budget", {"turns": 3}, name=name, kind="session")
    assert timed.run("session", "schedule", name, "Read the post", "--at", "9am", "--days", "Mon, Wed").returncode == 0
    timed.let_pass(days=1)
    assert (nothing_happens(model), runs(timed, name)) == (True, [])
    model.will("First.", ["Second", gate])
    model.rule = lambda _: Answer(next(words))
    timed.let_pass(days=1)
    until(lambda: not model.script)
    timed.stop(signal.SIGKILL)
    assert (
        ended(timed.start(), name)["state"],
        nothing_happens(model),
        len(model.requests),
        len(runs(timed, name)),
    ) == ("spent", True, 3, 1)


@given(st.integers(0, 23), st.integers(0, 23), st.sampled_from([(3, 27), (10, 23)]))
def test_whatever_the_waking_hours_each_date_is_one_unbroken_day_across_a_change_of_clocks(wakes, sleeps, date):
    moments = (datetime(2031, *date, tzinfo=UTC) + timedelta(minutes=30 * step) for step in range(48 * 6))
    days = [span_holding(moment, ZoneInfo(ZONE), wakes, sleeps) for moment in moments]
    begun = [day for day, before in zip(days, [None, *days], strict=False) if day and day != before]
    assert begun == sorted(set(begun))
    assert len(begun) >= 5
