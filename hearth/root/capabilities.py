"""What is built on the core, each part with the hooks that it hangs there."""

from functools import partial
from pathlib import Path

from hearth.alone.budgets import Budgets
from hearth.alone.calendar import Calendar
from hearth.alone.daybook import Daybook
from hearth.alone.routine import Routines
from hearth.alone.run import Kind
from hearth.alone.runs import Runs
from hearth.alone.talking import Talking
from hearth.alone.tools import alone_tools
from hearth.backup.backups import Backups
from hearth.backup.local import LocalBackups
from hearth.backup.off_site import OffSite
from hearth.backup.schedule import Schedule
from hearth.clients.callers import Callers
from hearth.clients.visits import Visits
from hearth.gatherings.gathering import Gatherings
from hearth.gatherings.rounds import Rounds
from hearth.hands.aftermath import Aftermath
from hearth.hands.hands import Hands
from hearth.hands.tools import hands_tools
from hearth.house.clock import Clock
from hearth.house.paths import Home
from hearth.house.settings import SettingsFile
from hearth.letters.delivery import Delivery
from hearth.letters.desk import Desk
from hearth.letters.luggage import LetterLuggage
from hearth.letters.outgoing import collect
from hearth.letters.permissions import Permissions
from hearth.letters.post import Post
from hearth.letters.push import Push
from hearth.letters.tools import letter_tools
from hearth.pictures.gallery import Gallery
from hearth.pictures.makers import Makers
from hearth.pictures.studio import Studio
from hearth.pictures.tools import picture_tools
from hearth.record.tables import ConversationKind
from hearth.reflection.inbox import Inbox
from hearth.reflection.proposals import Proposals
from hearth.reflection.readers import Readers
from hearth.reflection.settling import SettlingIn
from hearth.reflection.sleeptime import Sleeptime
from hearth.reflection.tidying import Tidying
from hearth.reflection.tools import inbox_tools
from hearth.robot.line import RobotLine
from hearth.robot.robots import Robots
from hearth.robot.tools import robot_tools
from hearth.root.core import Core
from hearth.telegram.answering import Answering
from hearth.telegram.line import TelegramLine
from hearth.telegram.outbox import Outbox
from hearth.threshold.arrivals import Arrivals
from hearth.threshold.crossing import Crossing
from hearth.threshold.moving import Moving
from hearth.threshold.rehearsal import Rehearsals
from hearth.threshold.settling import Settling
from hearth.threshold.threshold import Threshold
from hearth.voice.calls import Calls
from hearth.voice.hearing import Hearing
from hearth.voice.speaking import Speaking


class Capabilities(Core):
    def __init__(
        self, home: Home, settings: SettingsFile, cache: Path, sockets: Path, gateway_url: str, port: int, clock: Clock
    ) -> None:
        super().__init__(home, settings, cache, sockets, gateway_url, port, clock)
        self.hearing, self.speaking = (
            Hearing(settings, self.changes, cache),
            Speaking(self.residents, self._secrets, cache),
        )
        self.calls = Calls(self.turns, self.hearing, self.speaking)
        local = LocalBackups(home, settings, cache, clock)
        self.backups = Backups(local, OffSite(local, self._secrets, self.changes), self.database.house_id)
        self.backup_schedule = Schedule(self.backups, self.jobs)
        self._add_the_threshold()
        self._add_letters()
        self._add_pictures()
        self._add_gatherings()
        self._add_hands((budgets := Budgets(self.database)), cache, sockets)
        self._add_time_alone(budgets)
        self._add_reflection()
        self._add_ways_in()

    def _add_the_threshold(self) -> None:
        self.moving = Moving(self.residents, self.record, self._eraser, self.restore_points)
        self.arrivals = Arrivals(self.home, self.database, self.residents)
        settling = Settling(self.arrivals, self.residents, self.record, self.restore_points.luggage)
        rehearsals = Rehearsals(self.arrivals, settling, self.copies)
        crossing = Crossing(
            rehearsals, self._library, self.upkeep.library, self.recall, self.seats, self.restore_points
        )
        self.threshold = Threshold(crossing, self.gateway, self.jobs)

    def _add_letters(self) -> None:
        self.push, permissions = Push(self.residents, self.door), Permissions(self.residents)
        files_changed = partial(self.recall.nudge, files=True)
        delivery = Delivery(permissions, self.turns, self.halt, self.push, self.home.post, files_changed)
        self.post = Post(permissions, Desk(self.database), delivery)
        self.footings.occasions[ConversationKind.LETTERS] = delivery.occasion
        self.footings.toolbox.add(letter_tools(self.post))
        self.residents.confidants.append(self.post.confidants)
        self.restore_points.luggage.append(LetterLuggage(self.post))
        self.forgetting.traces.other_places.append(self.post.places_with)

    def _add_pictures(self) -> None:
        self.gallery = Gallery(self.residents, self.home.index / "thumbnails")
        self.studio = Studio(
            Makers(self.residents, self.home.workflows), self.gallery, self.record, self.turns.watchers
        )
        self.footings.toolbox.add(picture_tools(self.studio, self.turns.replier.sights))

    def _add_gatherings(self) -> None:
        self.gatherings = Gatherings(self.residents)
        self.rounds = Rounds(self.gatherings, self.turns)
        self.footings.occasions[ConversationKind.GATHERING] = self.gatherings.occasion
        self.residents.confidants.append(self.gatherings.confidants)

    def _add_hands(self, budgets: Budgets, cache: Path, sockets: Path) -> None:
        aftermath = Aftermath(self.residents, self._rooms, partial(collect, self.post))
        stillness = self.backups.local.stillness
        self.hands = Hands(aftermath, self.gateway, self.halt, stillness, self.home, cache, sockets, budgets.holding)
        self.footings.toolbox.add(hands_tools(self.hands))
        self.residents.before_switching_on["hands"] = self.hands.self_test

    def _add_time_alone(self, budgets: Budgets) -> None:
        self.runs = runs = Runs(self.residents, self.turns, budgets, self.halt)
        self.routines, self.daybook = Routines(self.residents), Daybook(self.residents, self._rooms)
        self.calendar, talking = Calendar(runs, self.routines), Talking(runs, self.daybook)
        runs.drivers |= {Kind.SESSION: talking.drive, Kind.DAY: talking.drive}
        runs.on_ending.append(talking.give_account)
        self.gateway.keeper = budgets.keep
        self.footings.occasions[ConversationKind.ALONE] = talking.occasion
        self.footings.toolbox.add(alone_tools(talking, self.calendar))
        self._eraser.copy_clearers.append(talking.clear_accounts)

    def _add_reflection(self) -> None:
        self.inbox, self.proposals = Inbox(self.residents, self.record, self.home.scratch), Proposals(self.residents)
        readers = Readers(self.runs, self.routines, self.mind, self.seats, self.gateway, self.home.scratch)
        self.sleeptime, self.tidying = Sleeptime(readers, self.inbox), Tidying(readers, self.inbox, self.restore_points)
        self.settling_in = SettlingIn(readers, self.restore_points, self.post.delivery.files_changed)
        self.runs.drivers |= {
            Kind.SLEEPTIME: self.sleeptime.drive,
            Kind.SETTLING: self.settling_in.drive,
            Kind.TIDYING: self.tidying.drive,
        }
        self.footings.toolbox.add(inbox_tools(self.inbox, self.proposals))

    def _add_ways_in(self) -> None:
        visits = Visits(self.keys, self.record.conversations, self.footings.toolbox, self.settings, self.clock)
        self.callers = Callers(self.turns, self.gallery, visits)
        self.footings.occasions[ConversationKind.VISIT] = visits.occasion
        outbox = Outbox(self.speaking, self.post.delivery)
        self.telegram = TelegramLine(Answering(self.turns, self.hearing, self.gallery, outbox))
        self.post.delivery.on_delivery.append(outbox.pass_on_letter)
        self.studio.on_ending.append(outbox.pass_on_picture)
        self.robots = Robots(self.residents)
        self.robot_line = RobotLine(self.robots, self.calls, self.jobs)
        self.footings.toolbox.add(robot_tools(self.robots))
