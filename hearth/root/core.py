"""What it takes to keep residents and answer them."""

from pathlib import Path

from hearth.access.door import Door
from hearth.access.keys import Keys
from hearth.access.phone_line import PhoneLine
from hearth.house.changes import ChangeLog
from hearth.house.clock import Clock
from hearth.house.database import Database
from hearth.house.jobs import Jobs
from hearth.house.paths import Home
from hearth.house.settings import SettingsFile, open_secrets
from hearth.memory.reading import Reader
from hearth.mind.letta import Mind
from hearth.mind.server import ExistingLetta, LettaServer, letta_client
from hearth.models.built_in import BuiltInModels
from hearth.models.catalog import Catalog
from hearth.models.connections import Connections
from hearth.models.gateway import Gateway
from hearth.models.meter import Meter
from hearth.recall.embeddings import Embeddings
from hearth.recall.indexer import Indexer
from hearth.recall.recall import Recall
from hearth.recall.reminder import RecallReminder
from hearth.recall.shelves import Shelves
from hearth.recall.tools import recall_tools
from hearth.record.queue import TurnQueue
from hearth.record.record import Record
from hearth.residents.block_tools import block_tools
from hearth.residents.footing import Footings
from hearth.residents.operations import ResidentOperations
from hearth.residents.roster import Roster
from hearth.residents.tools import Toolbox
from hearth.restore_points.points import RestorePoints
from hearth.restore_points.returning import Returning
from hearth.rooms.library import Library
from hearth.rooms.rooms import Rooms
from hearth.rooms.stewarding import Stewarding
from hearth.rooms.tools import RoomTools
from hearth.rooms.upkeep import Upkeep
from hearth.runtime.letta import OwnLetta
from hearth.tool_servers.servers import ToolServers
from hearth.turns.chores import Attention
from hearth.turns.compaction import Compactor
from hearth.turns.copies import Copies
from hearth.turns.halt import Halt
from hearth.turns.repair import Repair
from hearth.turns.replier import Replier
from hearth.turns.seats import Seats
from hearth.turns.sights import Sights
from hearth.turns.turns import Turns
from hearth.turns.watchers import Watchers
from hearth.wellbeing.caps import Caps
from hearth.wellbeing.care import Care
from hearth.wellbeing.erasing import Eraser
from hearth.wellbeing.forgetting import Forgetting
from hearth.wellbeing.model_change import ModelChange
from hearth.wellbeing.traces import Traces
from hearth.wellbeing.trials import Trials


class Core:
    def __init__(
        self, home: Home, settings: SettingsFile, cache: Path, sockets: Path, gateway_url: str, port: int, clock: Clock
    ) -> None:
        self.home, self.settings, self.port, self.clock = home, settings, port, clock
        self._secrets = secrets = open_secrets(home)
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
        self.keys = Keys(database, roster, settings, changes, clock)
        self.footings = footings = Footings(roster, self.models, toolbox, settings)
        self.residents = ResidentOperations(
            database, roster, self.models, footings, queue, settings, secrets, changes, clock
        )
        self.passports = self.residents.passports

        self.attention = Attention(lambda: self.turns.any_running())
        busy = self.attention.is_wanted
        self.reader = Reader(home.scratch)
        embeddings = Embeddings(settings, secrets, changes, home.index, cache)
        self.recall = Recall(Indexer(roster, record, self.reader, Shelves(home.index), embeddings), settings, busy)
        self.reminder = reminder = RecallReminder(self.recall, record, roster, settings)
        self._rooms = rooms = Rooms(roster, footings, self.reader, self.residents.changed)
        self.rooms = Stewarding(rooms, self.residents)
        self._library = library = Library(roster, record, settings)
        self.upkeep = Upkeep(rooms, library, busy)

        self.seats = seats = Seats(mind, record, reminder, settings)
        compactor = Compactor(record, roster, self.models, gateway, settings, clock)
        self.halt, sights = Halt(settings, changes), Sights(roster, record)
        replier = Replier(
            mind, seats, gateway, compactor, footings, toolbox, reminder, sights, record, queue, settings, clock
        )
        self.restore_points = RestorePoints(home, record, self.residents, seats)
        self.returning = Returning(self.restore_points)
        self.turns = Turns(roster, footings, record, queue, replier, Watchers(), clock)
        self.repair = Repair(roster, footings, record, mind, seats, replier, queue, self.turns.watchers, changes, clock)

        self.copies = Copies(home, self.residents, self.turns)
        shelving = self.upkeep.library
        self._eraser = Eraser(
            database, roster, library, shelving, self.recall, seats, self.copies, gateway, self.turns.watchers, settings
        )
        self.forgetting = Forgetting(
            self.residents, record, self._eraser, Traces(self.residents, record, self.restore_points)
        )
        self.care = Care(self.residents, record, seats, self.restore_points, self.turns.watchers)
        self.trials = Trials(self.residents, record, self.copies)
        model_change = ModelChange(self.residents, record, gateway, replier, self.restore_points, self.copies)
        self.caps = Caps(self.residents)
        self.tool_servers = ToolServers(self.residents, toolbox, secrets)

        toolbox.add(block_tools(self.residents))
        toolbox.add(recall_tools(self.recall, roster, record.conversations, settings))
        toolbox.add(RoomTools(rooms, self.residents, settings, clock).all())
        gateway.guards += [self.halt.guard, self.caps.guard]
        self.residents.before_model_change.append(model_change.prepare)
