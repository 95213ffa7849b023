"""The one place where the house is put together."""

import asyncio
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from hearth.access.door import Door
from hearth.access.keys import Keys
from hearth.access.phone_line import PhoneLine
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
from hearth.house.changes import ChangeLog
from hearth.house.checks import Check, check_disk
from hearth.house.clock import Clock
from hearth.house.database import Database
from hearth.house.errors import Unavailable, explain
from hearth.house.jobs import Jobs
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.house.pulse import Pulse
from hearth.house.settings import SettingsFile, open_secrets
from hearth.letters.delivery import Delivery
from hearth.letters.desk import Desk
from hearth.letters.luggage import LetterLuggage
from hearth.letters.outgoing import collect
from hearth.letters.permissions import Permissions
from hearth.letters.post import Post
from hearth.letters.push import Push
from hearth.letters.tools import letter_tools
from hearth.memory.reading import Reader
from hearth.mind.letta import Mind
from hearth.mind.server import ExistingLetta, LettaServer, letta_client
from hearth.models.built_in import BuiltInModels
from hearth.models.catalog import Catalog
from hearth.models.connections import Connections
from hearth.models.gateway import Gateway
from hearth.models.meter import Meter
from hearth.pictures.gallery import Gallery
from hearth.pictures.makers import Makers
from hearth.pictures.studio import Studio
from hearth.pictures.tools import picture_tools
from hearth.recall.embeddings import Embeddings
from hearth.recall.indexer import Indexer
from hearth.recall.recall import Recall
from hearth.recall.reminder import RecallReminder
from hearth.recall.shelves import Shelves
from hearth.recall.tools import recall_tools
from hearth.record.queue import TurnQueue
from hearth.record.record import Record
from hearth.record.tables import ConversationKind
from hearth.reflection.inbox import Inbox
from hearth.reflection.proposals import Proposals
from hearth.reflection.readers import Readers
from hearth.reflection.settling import SettlingIn
from hearth.reflection.sleeptime import Sleeptime
from hearth.reflection.tidying import Tidying
from hearth.reflection.tools import inbox_tools
from hearth.residents.block_tools import block_tools
from hearth.residents.footing import Footings
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.residents.roster import Roster
from hearth.residents.tools import Toolbox
from hearth.restore_points.points import RestorePoints
from hearth.robot.line import RobotLine
from hearth.robot.robots import Robots
from hearth.robot.tools import robot_tools
from hearth.rooms.library import Library
from hearth.rooms.rooms import Rooms
from hearth.rooms.stewarding import Stewarding
from hearth.rooms.tools import RoomTools
from hearth.rooms.upkeep import Upkeep
from hearth.runtime.letta import OwnLetta
from hearth.runtime.programs import RESTIC, ensure_installed
from hearth.telegram.answering import Answering
from hearth.telegram.line import TelegramLine
from hearth.telegram.outbox import Outbox
from hearth.threshold.arrivals import Arrivals
from hearth.threshold.crossing import Crossing
from hearth.threshold.moving import Moving
from hearth.threshold.rehearsal import Rehearsals
from hearth.threshold.settling import Settling
from hearth.threshold.threshold import Threshold
from hearth.tool_servers.servers import ToolServers
from hearth.turns.chores import Chore
from hearth.turns.compaction import Compactor
from hearth.turns.copies import Copies
from hearth.turns.halt import Halt
from hearth.turns.repair import Repair
from hearth.turns.replier import Replier
from hearth.turns.seats import Seats
from hearth.turns.sights import Sights
from hearth.turns.turns import Turns
from hearth.turns.watchers import Watchers
from hearth.voice.calls import Calls
from hearth.voice.hearing import Hearing
from hearth.voice.speaking import Speaking
from hearth.wellbeing.caps import Caps
from hearth.wellbeing.care import Care
from hearth.wellbeing.erasing import Eraser
from hearth.wellbeing.forgetting import Forgetting
from hearth.wellbeing.glance import Glances
from hearth.wellbeing.health import Health
from hearth.wellbeing.model_change import ModelChange


class Hearth:
    def __init__(
        self, home: Home, settings: SettingsFile, cache: Path, sockets: Path, gateway_url: str, port: int, clock: Clock
    ) -> None:
        self.home, self.settings, self.port, self.clock = home, settings, port, clock
        secrets = open_secrets(home)
        self.database = database = Database(home.database)
        self.changes = changes = ChangeLog(database, clock)
        self.jobs = Jobs()
        self.door = Door(database, secrets, changes, clock)
        self.phone_line = PhoneLine(settings, self.door, changes, clock, home.certificates)

        server: LettaServer
        if url := settings.current.mind.url:
            server = ExistingLetta()
        else:
            server = OwnLetta(home, cache, sockets, gateway_url)
            url = f"unix:{server.socket}"
        self.mind = mind = Mind(
            server, letta_client(url, secrets.current.mind.password), database.house_id, gateway_url
        )

        self._built_in = BuiltInModels(cache, sockets, home.logs)
        self._connections = Connections(secrets, self._built_in)
        self.meter = Meter(database, settings)
        self.gateway = gateway = Gateway(self._connections, self.meter, clock)
        self.models = Catalog(database, secrets, self._connections, self._built_in, gateway, changes)

        self.record, queue, toolbox = Record(database), TurnQueue(database), Toolbox()
        record = self.record
        self.roster = roster = Roster(database, home)
        self.keys = Keys(database, roster, changes, clock)
        self.footings = footings = Footings(roster, self.models, toolbox, settings)
        self.residents = ResidentOperations(
            database, roster, self.models, footings, queue, settings, secrets, changes, clock
        )
        self.passports = self.residents.passports

        def busy() -> bool:
            return self.turns.any_running()

        self.reader = Reader(home.scratch)
        embeddings = Embeddings(settings, secrets, changes, home.index, cache)
        self.recall = Recall(Indexer(roster, record, self.reader, Shelves(home.index), embeddings), settings, busy)
        self.reminder = reminder = RecallReminder(self.recall, record, settings)
        rooms = Rooms(roster, footings, self.reader, self.residents.changed)
        self.rooms = Stewarding(rooms, self.residents)
        library = Library(roster, record, settings)
        self.upkeep = Upkeep(rooms, library, busy)
        self.gallery = Gallery(self.residents, home.index / "thumbnails")
        self.inbox, self.proposals = Inbox(self.residents, record, home.scratch), Proposals(self.residents)
        self._sweeps = [Chore(step, roster, busy) for step in (self.gallery.prune, self.inbox.clear_away)]
        self._chores = (*self.recall.chores, *self.upkeep.chores, *self._sweeps)

        self.seats = seats = Seats(mind, record, reminder, settings)
        compactor = Compactor(record, roster, self.models, gateway, settings, clock)
        self.halt, sights = Halt(settings, changes), Sights(roster, record)
        replier = Replier(
            mind, seats, gateway, compactor, footings, toolbox, reminder, sights, record, queue, settings, clock
        )
        self.restore_points = RestorePoints(home, database, record, self.residents, seats, clock)
        self.turns = Turns(roster, footings, record, queue, replier, Watchers(), clock)
        self.repair = Repair(roster, footings, record, mind, seats, replier, queue, self.turns.watchers, changes, clock)

        self.copies = Copies(home, self.residents, self.turns)
        shelving = self.upkeep.library
        self._eraser = Eraser(
            database, roster, library, shelving, self.recall, seats, self.copies, gateway, self.turns.watchers, settings
        )
        self.forgetting = Forgetting(self.residents, record, self._eraser, self.restore_points)
        self.care = Care(self.residents, record, seats, self.restore_points, self.turns.watchers)
        self.model_change = ModelChange(self.residents, record, gateway, replier, self.restore_points, self.copies)
        self.hearing, self.speaking = Hearing(settings, changes, cache), Speaking(self.residents, secrets, cache)
        self.calls = Calls(self.turns, self.hearing, self.speaking)
        local = LocalBackups(home, settings, cache, clock)
        self.backups = Backups(local, OffSite(local, secrets, changes), database.house_id)
        self.backup_schedule = Schedule(self.backups, self.jobs)
        self.caps = Caps(self.residents)
        self.glances = Glances(self.turns, seats, self.caps, self._last_backup, self._at_work)
        self.moving = Moving(self.residents, record, self._eraser, self.restore_points)
        self.arrivals = Arrivals(home, database, self.residents)
        rehearsals = Rehearsals(
            self.arrivals, Settling(self.arrivals, self.residents, record, self.restore_points.luggage), self.copies
        )
        crossing = Crossing(rehearsals, library, shelving, self.recall, seats, self.restore_points)
        self.threshold = Threshold(crossing, gateway, self.jobs)

        self.push, permissions = Push(self.residents, self.door), Permissions(self.residents)
        delivery = Delivery(
            permissions, self.turns, self.halt, self.push, home.post, partial(self.recall.nudge, files=True)
        )
        self.post = Post(permissions, Desk(database), delivery)
        self.studio = Studio(Makers(self.residents, home.workflows), self.gallery, record, self.turns.watchers)
        aftermath = Aftermath(self.residents, rooms, partial(collect, self.post))
        self.hands = Hands(
            aftermath, gateway, self.halt, local.stillness, home, cache, sockets, (budgets := Budgets(database)).holding
        )
        self.gatherings = Gatherings(self.residents)
        self.rounds = Rounds(self.gatherings, self.turns)

        self.runs = runs = Runs(self.residents, self.turns, budgets, self.halt)
        self.routines, self.daybook = Routines(self.residents), Daybook(self.residents, rooms)
        self.calendar, talking = Calendar(runs, self.routines), Talking(runs, self.daybook)
        readers = Readers(runs, self.routines, mind, seats, gateway, home.scratch)
        self.sleeptime, self.tidying = Sleeptime(readers, self.inbox), Tidying(readers, self.inbox, self.restore_points)
        self.settling_in = SettlingIn(readers, self.restore_points, delivery.files_changed)
        runs.drivers |= {Kind.SESSION: talking.drive, Kind.DAY: talking.drive, Kind.SLEEPTIME: self.sleeptime.drive}
        runs.drivers |= {Kind.SETTLING: self.settling_in.drive, Kind.TIDYING: self.tidying.drive}
        runs.on_ending.append(talking.give_account)
        gateway.keeper = runs.budgets.keep

        visits, outbox = (
            Visits(self.keys, record.conversations, toolbox, settings, clock),
            Outbox(self.speaking, delivery),
        )
        self.callers = Callers(self.turns, self.gallery, visits)
        self.telegram = TelegramLine(Answering(self.turns, self.hearing, self.gallery, outbox))
        delivery.on_delivery.append(outbox.pass_on_letter)
        self.studio.on_ending.append(outbox.pass_on_picture)
        self.robots = Robots(self.residents)
        self.robot_line = RobotLine(self.robots, self.calls, self.jobs)

        footings.occasions[ConversationKind.VISIT] = visits.occasion
        footings.occasions[ConversationKind.ALONE] = talking.occasion
        footings.occasions[ConversationKind.LETTERS] = delivery.occasion
        footings.occasions[ConversationKind.GATHERING] = self.gatherings.occasion
        toolbox.add(block_tools(self.residents))
        toolbox.add(recall_tools(self.recall, roster, settings))
        toolbox.add(RoomTools(rooms, self.residents, settings, clock).all())
        toolbox.add(letter_tools(self.post))
        toolbox.add(picture_tools(self.studio, sights))
        toolbox.add(hands_tools(self.hands))
        toolbox.add(alone_tools(talking, self.calendar))
        toolbox.add(inbox_tools(self.inbox, self.proposals))
        toolbox.add(robot_tools(self.robots))
        self.tool_servers = ToolServers(self.residents, toolbox, secrets)
        self.residents.confidants += [self.post.confidants, self.gatherings.confidants]
        self.restore_points.luggage.append(LetterLuggage(self.post))
        self.forgetting.other_places.append(self.post.places_with)
        self._eraser.copy_clearers.append(talking.clear_accounts)
        gateway.guards += [self.halt.guard, self.caps.guard]
        self.halt.listeners += [runs.stop_all, self.turns.stop_background, self.hands.stop_all]
        self.residents.before_switching_on["hands"] = self.hands.self_test
        self.residents.after_change += [
            self._after_change,
            self.hands.follow_change,
            runs.follow_change,
            self.robots.follow_change,
        ]
        self.turns.after_turn.append(lambda turn: self._after_words(turn.resident_id))
        self.residents.before_model_change.append(self.model_change.prepare)
        self.residents.after_removal += [
            runs.forget,
            self.robots.forget,
            self.hands.forget,
            self.studio.cancel,
            self._forget,
            self.post.forget,
            self.gallery.forget,
            self.gatherings.forget_empty,
        ]
        checks: list[Check] = [
            mind.check,
            self.models.check,
            self.repair.check,
            self.recall.check,
            self.upkeep.check,
            self.threshold.check,
            self.speaking.check,
            self.phone_line.check,
            self.backups.check,
            delivery.check,
            self.telegram.check,
            self.robot_line.check,
            self.hands.check,
            self.studio.makers.check,
            partial(check_disk, home.root),
        ]
        self.health = Health(self.residents, self.repair, checks)

    async def open(self, progress: Progress, pulse: Pulse) -> None:
        # These take their residents' locks before any turn can.
        returns = [
            asyncio.create_task(self.restore_points.finish_return(each))
            for each in self.restore_points.unfinished_returns()
        ]
        self.turns.open()
        self.studio.open()
        for outcome in await asyncio.gather(*returns, return_exceptions=True):
            if isinstance(outcome, Exception):
                progress(Step(f"A return to a restore point could not be finished. {explain(outcome)}"))
        await self.hands.open()
        await self.phone_line.open()
        await self.copies.discard_all()
        for resident in self.roster.all(Standing.LIVING, Standing.RETIRED):
            await self._eraser.follow_through(resident)
        with suppress(Unavailable):  # fetched now so that no backup needs the network; failing that, the first does it
            await ensure_installed(RESTIC, self.backups.local.cache, progress)
        with suppress(Unavailable):  # search then goes by keywords, and `hearth check` says why
            await self.recall.embeddings.download(progress)
        for chore in self._chores:
            chore.start()
        self.threshold.take_up_crossings()
        try:
            await self.mind.open(progress)
        except Unavailable as error:
            if not self.roster.all():  # there is nobody to look after, and the terminal is the place to say why
                raise
            progress(Step(f"{error} The console is open, and the house keeps trying"))
        self.telegram.open()
        await self.robot_line.open()
        pulse.start(
            [
                self.backup_schedule.look,
                self.post.delivery.look,
                self.calendar.look,
                self.sleeptime.look,
                self.robot_line.look,
            ]
        )
        self.jobs.start("Checking the house", self._check_after_start)

    async def _check_after_start(self, _: Progress) -> str:
        await self.mind.keep_trying()
        await self.health.look(thoroughly=True)
        return "Checked."

    def _at_work(self) -> set[str]:
        return {*self.hands.running, *(each.resident_id for each in self.runs.at_work())}

    def _last_backup(self, resident: Resident) -> datetime | None:
        made = self.backups.copies["local"].backup.succeeded
        return made if made and made > resident.arrived else None

    async def stop_work(self) -> None:
        await asyncio.gather(self.telegram.close(), self.robot_line.close())
        await asyncio.gather(
            self.runs.tasks.close(),
            self.hands.close(),
            self.rounds.tasks.close(),
            self.studio.tasks.close(),
            self.push.tasks.close(),
        )
        await self.turns.close()
        await self.calls.close()
        await self.jobs.close()
        await asyncio.gather(*(chore.stop() for chore in self._chores))

    async def close(self) -> None:
        await self.seats.close()
        await self.tool_servers.close()
        await self._built_in.close()
        await self._connections.close()
        await self.mind.close()
        await self.recall.embeddings.embedder.aclose()
        self.recall.shelves.close()
        self.database.close()

    def _after_words(self, resident_id: str) -> None:
        self.recall.nudge(resident_id)
        self.upkeep.library.nudge(resident_id)

    def _after_change(self, resident: Resident) -> None:
        self.turns.wake(resident)
        self._after_words(resident.id)
        self.recall.nudge(resident.id, files=True)
        self.upkeep.pushing.nudge(resident.id)
        for sweep in self._sweeps:
            sweep.nudge(resident.id)

    async def _forget(self, resident: Resident) -> None:
        self.gateway.last_prompts.pop(resident.id, None)
        await self.copies.discard_those_of(resident)
        await self.tool_servers.forget(resident)
        await self.seats.vacate_all(resident.id)
        await self.upkeep.library.settle()
        await self.recall.forget(resident)
        await self.restore_points.remove_all(resident)
