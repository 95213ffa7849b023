"""Sessions and living days. Each is a conversation of its own, so the Steward's stays in view."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.alone.daybook import Daybook
from hearth.alone.run import Kind, Run, State, run_for
from hearth.alone.runs import Runs
from hearth.house.clock import day_in_words
from hearth.house.database import among
from hearth.house.text import brief, quoted
from hearth.record.record import add_message
from hearth.record.tables import (
    BY_THEMSELVES,
    DIALOGUE,
    THE_HOUSE,
    Conversation,
    ConversationKind,
    Message,
    Speaker,
    Tiding,
    Turn,
    TurnState,
    house_note,
)
from hearth.residents.footing import Occasion
from hearth.residents.furnishing import instructions_for
from hearth.turns.turns import Incoming

_AFTER_A_FAILURE = {Kind.SESSION: timedelta(seconds=1), Kind.DAY: timedelta(minutes=10)}
_LONGEST_ACCOUNT, _A_REAL_REST = 600, timedelta(minutes=14)


@dataclass
class Talking:
    runs: Runs
    daybook: Daybook

    def __post_init__(self) -> None:
        self._residents, self._turns = self.runs.residents, self.runs.turns

    def run_in(self, conversation_id: str) -> Run | None:
        return run_for(self._residents.database, conversation_id)

    def occasion(self, conversation: Conversation) -> Occasion:
        if (run := self.run_in(conversation.id)) and run.kind is Kind.SESSION:
            return Occasion(
                f"{instructions_for('session')}\n\n{quoted('plan', run.by, run.plan)}",
                without_tools=("rest", "propose_session"),
            )
        return Occasion(instructions_for("living-day"))

    async def drive(self, run: Run) -> None:
        self._furnish(run)
        for live in self._turns.unfinished(run.resident_id):  # it was waiting when the house last stopped
            if live.turn.conversation_id == run.occasion_id:
                await self._turns.outcome(live.turn)
        interrupted = False
        while not (run := self.runs.get(run.id)).finishing:
            if run.is_resting(self._residents.clock()):
                return
            turn = self._take_turn(self.runs.begin_turn(run), interrupted)
            ended = await self._turns.outcome(turn)
            run, interrupted = self.runs.get(run.id), ended.gave_way
            if ended.state is TurnState.STOPPED and not interrupted:
                self.runs.end(run, State.STOPPED, "The Steward stopped it.")
                return
            if run.finishing:
                break
            # A model often has nothing more to say once it has chosen to rest.
            problem = None if run.resting_until else ended.problem
            self.runs.end_turn(run, self._doings(turn), problem, interrupted)
            if problem and run.kind is Kind.DAY:
                self.runs.update(run, resting_until=self._residents.clock() + _AFTER_A_FAILURE[run.kind])
            elif problem:
                await asyncio.sleep(_AFTER_A_FAILURE[run.kind].total_seconds())
        self.runs.end(run, State.DONE, "They chose to end it.")

    def give_account(self, session: Session, run: Run) -> None:
        """To the resident, where they talk with the Steward. A session's is shown to the Steward there too."""
        if not run.is_talk or not run.turns:
            return
        record, now = self._turns.record, self._residents.clock()
        last_words = "".join(each.text for each in record.latest_of(run.occasion_id, Speaker.RESIDENT, 1))
        run.account = brief(run.account or last_words, _LONGEST_ACCOUNT)
        main = record.conversations.main(run.resident_id).id
        if run.kind is Kind.SESSION:
            what = f"You had a session alone.{_planned(run)}"
            if exchange := session.scalar(sa.select(sa.func.max(Message.exchange)).filter_by(conversation_id=main)):
                add_message(session, house_note(main, exchange, _shown(run), now))
                self._turns.watchers.mark(main, exchange)
        else:
            what = f"You had a day of your own. Your daybook for it is {self.daybook.path(run)}."
            # After a long absence, the newest stands for them all.
            session.execute(sa.delete(Tiding).filter_by(resident_id=run.resident_id, about=run.kind, exchange=None))
        told = f"{what} {run.why}{_told(run)}"
        session.add(Tiding(resident_id=run.resident_id, text=told, conversation_id=main, about=run.kind))
        if run.kind is Kind.DAY and run.account:
            self.runs.tasks.start(("daybook", run.id), self.daybook.close(run))

    def clear_accounts(self, session: Session, conversation_ids: set[str]) -> None:
        """An account repeats what was said in its run, so it goes with any of that. The plan goes with the last."""
        for run in session.scalars(sa.select(Run).where(among(Run.occasion_id, conversation_ids))).all():
            main = self._turns.record.conversations.main(run.resident_id).id
            if run.account:
                notice = sa.update(Message).filter_by(conversation_id=main, speaker=Speaker.NOTICE, text=_shown(run))
                session.execute(notice.values(text="A session has ended.").execution_options(synchronize_session=False))
                _untell(session, run, main, _told(run))
                run.account = ""
            left = sa.select(Message.id).filter_by(conversation_id=run.occasion_id, forgotten=False)
            if run.plan and not session.scalar(left.where(Message.speaker.in_(DIALOGUE)).limit(1)):
                _untell(session, run, main, _planned(run))
                run.plan, session.get_one(Conversation, run.occasion_id).title = "", "A session"

    def _furnish(self, run: Run) -> None:
        local = run.started.astimezone(self._residents.settings.current.steward.zone)
        title = brief(f"Session: {run.plan}" if run.kind is Kind.SESSION else f"Their {day_in_words(local)}", 60)
        with self._residents.database.write() as session:
            if not session.get(Conversation, run.occasion_id):
                session.add(
                    Conversation(
                        id=run.occasion_id,
                        resident_id=run.resident_id,
                        kind=ConversationKind.ALONE,
                        title=title,
                        started=run.started,
                    )
                )

    def _take_turn(self, run: Run, interrupted: bool) -> Turn:
        steward = self._residents.settings.current.steward
        words = "Begin." if run.turns == 1 else "Carry on."
        if interrupted:
            words = "You were called away. Carry on."
        words += f" Left after this turn: {run.what_is_left(steward.currency)}."
        if run.turns >= run.budget.turns:
            words += " This is the last turn, so end with a short account."
        incoming = Incoming(words, THE_HOUSE, BY_THEMSELVES, background=True, within=[ConversationKind.ALONE])
        return self._turns.take(self._residents.roster.get(run.resident_id), run.occasion_id, incoming)

    def _doings(self, turn: Turn) -> str:
        """For telling whether they repeat themselves. Only resting, for a good while, is no repetition."""
        rows = self._turns.record.archive.of_exchange(turn.conversation_id, turn.exchange)
        calls = [f"{row.detail['name']} {row.detail['arguments']}" for row in rows if row.detail]
        if len(calls) == 1 and calls[0].startswith("rest "):
            run = self.run_in(turn.conversation_id)
            if run and run.resting_until and run.resting_until - self._residents.clock() >= _A_REAL_REST:
                return ""
        return " ".join(calls + [row.text for row in rows if row.speaker is Speaker.RESIDENT])


def _untell(session: Session, run: Run, main: str, words: str) -> None:
    since = sa.update(Message).filter_by(conversation_id=main).where(Message.time >= run.started)
    prefaces = since.where(Message.preface.is_not(None)).values(preface=sa.func.replace(Message.preface, words, ""))
    tidings = sa.update(Tiding).filter_by(resident_id=run.resident_id)
    session.execute(prefaces.execution_options(synchronize_session=False))
    session.execute(tidings.values(text=sa.func.replace(Tiding.text, words, "")))


def _planned(run: Run) -> str:
    return f" Its plan: “{brief(run.plan, 200)}”"


def _told(run: Run) -> str:
    return f" Your account of it: “{run.account}”" if run.account else ""


def _shown(run: Run) -> str:
    return f"A session has ended. {run.why} {run.account}".strip()
