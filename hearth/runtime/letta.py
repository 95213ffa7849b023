"""The house's own Letta and its Postgres, installed and kept running."""

from pathlib import Path

from hearth.house.checks import Finding
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.runtime.commands import BARE_ENVIRONMENT, Command
from hearth.runtime.postgres import Postgres
from hearth.runtime.programs import LETTA, POSTGRES, ensure_installed
from hearth.runtime.supervisor import Child, answers

LAUNCHER = Path(__file__).with_name("inside_letta") / "launch.py"

_TUNING = {
    "LETTA_DISABLE_SQLALCHEMY_POOLING": "false",
    "LETTA_POOL_PRE_PING": "false",
    "LETTA_PG_POOL_SIZE": "2",
    "LETTA_PG_MAX_OVERFLOW": "20",
    "LETTA_ENABLE_DB_POOL_MONITORING": "false",
    # These three would otherwise keep a copy of every prompt.
    "LETTA_TRACK_PROVIDER_TRACE": "false",
    "LETTA_DISABLE_TRACING": "true",
    "LETTA_LLM_API_LOGGING": "false",
    # Runs exist so that they can be cancelled, and it is the gateway that stops a reply.
    "LETTA_TRACK_AGENT_RUN": "false",
    "LETTA_TRACK_STOP_REASON": "false",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
}


class OwnLetta:
    def __init__(self, home: Home, cache: Path, sockets: Path, gateway_url: str) -> None:
        self.socket = sockets / "letta.sock"
        self._cache = cache
        self._folder = home.mind / "letta"
        self._gateway_url = gateway_url
        self._postgres = Postgres(
            POSTGRES.prefix(cache) / "bin", home.mind / "postgres", sockets, home.logs / "postgres.log"
        )
        self._letta = Child(
            "Letta", self._prepare, lambda: answers(self.socket, "/v1/health/"), home.logs / "letta.log"
        )

    @property
    def generation(self) -> int:
        """Changes whenever either program restarts, after which what Letta holds cannot be trusted."""
        return self._letta.starts + self._postgres.child.starts

    @property
    def ready(self) -> bool:
        return self._letta.ready and self._postgres.child.ready

    async def start(self, progress: Progress) -> None:
        for program in (POSTGRES, LETTA):
            await ensure_installed(program, self._cache, progress)
        progress(Step("Waking the mind"))
        await self.wait_until_ready()

    async def wait_until_ready(self) -> None:
        await self._postgres.child.wait_until_ready()
        await self._letta.wait_until_ready()

    async def stop(self) -> None:
        await self._letta.stop()
        await self._postgres.child.stop()

    def findings(self) -> list[Finding]:
        return [child.finding("Running on a private socket.") for child in (self._postgres.child, self._letta)]

    async def _prepare(self) -> Command:
        await self._postgres.child.wait_until_ready()
        self._folder.mkdir(parents=True, exist_ok=True)
        environment = {
            **BARE_ENVIRONMENT,
            **_TUNING,
            "HOME": "/proc/self/cwd",  # its own folder, by a name with no % for Letta's configparser to refuse
            "LETTA_PG_URI": self._postgres.uri,
            # Letta's Anthropic and Google clients ignore an agent's own endpoint.
            "ANTHROPIC_BASE_URL": self._gateway_url,
            "GOOGLE_GEMINI_BASE_URL": self._gateway_url,
        }
        python = LETTA.prefix(self._cache) / "bin" / "python"
        return Command([python, "-s", "-B", "-W", "ignore", LAUNCHER, self.socket], environment, self._folder)
