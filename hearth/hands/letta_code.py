"""How Letta Code is started in a cage, and what its output says."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hearth.hands.cage import Cage, Mount
from hearth.hands.door import MODEL_NAME
from hearth.house.text import storable
from hearth.rooms.rules import RECEIVED, SENT

_PAYLOAD = "wheels/letta_code/_payload"
_QUIET = {"LETTA_CODE_TELEM": "0", "DO_NOT_TRACK": "1", "DISABLE_AUTOUPDATER": "1", "LETTA_CODE_OFFLINE": "1"}
_CAGED = {
    "LETTA_SKIP_KEYCHAIN_CHECK": "1",
    "LETTA_CODE_DISTRIBUTION": "pypi",
    "LETTA_DISABLE_CRON_SCHEDULER": "1",
    "LETTA_FS_SANDBOX": "0",
}
ENVIRONMENT = _QUIET | _CAGED
_LEAN = (
    "--yolo",
    "--ephemeral",
    "--no-skills",
    "--no-mods",
    "--no-system-info-reminder",
    "--tools",
    "Bash,Read,Edit,Write",
)
NODE = "/opt/letta/bin/node"
_SHOWN_CHARACTERS, _MOST_STEPS = 4000, 300


def arguments(instructions: str) -> list[str]:
    """The task goes to its standard input."""
    model = ("--backend", "local", "--model", f"openai-compatible/{MODEL_NAME}")
    return [*model, *_LEAN, "--output-format", "stream-json", "--system-custom", instructions, "-p"]


def command(instructions: str) -> list[str]:
    return [NODE, "--require", "/hands/own/forwarder.cjs", "/opt/letta/app/letta.js", *arguments(instructions)]


def furnish_home(folder: Path, url: str = "http://127.0.0.1:8099/v1") -> None:
    """Its one settings file, which holds no key."""
    kind = "openai-compatible"
    provider = {
        "id": f"local-provider-{kind}",
        "name": kind,
        "provider_type": kind,
        "provider_category": "byok",
        "auth": {"type": "api", "key": "not-needed"},
        "base_url": url,
    }
    folder.mkdir(parents=True)
    (folder / "auth.json").write_text(json.dumps({"version": 1, "providers": {kind: provider}}))


def bare_cage(programs: Path) -> Cage:
    return Cage(programs, [Mount(programs / _PAYLOAD, "/opt/letta")])


def cage_for(programs: Path, rooms: Path, door: Path, scratch: Path, private: Sequence[Path]) -> Cage:
    furnish_home(own := scratch / "own")
    (own / "forwarder.cjs").write_bytes(Path(__file__).with_name("forwarder.cjs").read_bytes())
    mounts = [
        *bare_cage(programs).mounts,
        Mount(own, "/hands/own"),
        Mount(own, "/home/resident/.letta/lc-local-backend/providers"),
        Mount(door, "/hands/door"),
        Mount(rooms / "workroom", "/workroom", writable=True),
        Mount(
            rooms / "mailbox", "/mailbox", writable=True, sealed=[each.partition("/")[2] for each in (RECEIVED, SENT)]
        ),
        Mount(rooms / "memory", "/memory"),
    ]
    path = "/usr/local/bin:/usr/bin:/bin:/opt/letta/bin"
    # Hooks that one run left in the workroom's .letta would be run by the next.
    return Cage(programs, mounts, ["/workroom/.letta"], private, ENVIRONMENT | {"PATH": path}, "/workroom")


@dataclass
class Transcript:
    """It comes from inside the cage, so it is only ever shown, and never trusted over what the house sees."""

    steps: list[dict[str, Any]] = field(default_factory=list)
    result: str | None = None
    error: str | None = None
    _calls: dict[str, dict[str, Any]] = field(default_factory=dict)

    def read(self, line: bytes) -> None:
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self._read(json.loads(line))

    def _read(self, event: dict[str, Any]) -> None:
        match event.get("message_type") or event["type"]:
            case "assistant_message":
                content = event["content"]
                words = content if isinstance(content, str) else "".join(part["text"] for part in content)
                step = self.steps[-1] if self.steps and "said" in self.steps[-1] else self._add({"said": ""})
                step["said"] = _clipped(step["said"] + words)
            case "tool_call_message" | "approval_request_message":
                call = event["tool_call"]
                if call["tool_call_id"] not in self._calls:
                    self._calls[call["tool_call_id"]] = self._add({"tool": "", "arguments": "", "output": None})
                step = self._calls[call["tool_call_id"]]
                step["tool"] = _clipped(call.get("name") or step["tool"])
                step["arguments"] = _clipped(step["arguments"] + (call.get("arguments") or ""))
            case "tool_return_message":
                self._calls[event["tool_call_id"]]["output"] = _clipped(str(event["tool_return"]))
            case "result":
                self.result = _clipped(str(event.get("result") or ""))
            case "error":
                self.error = _clipped(str(event["message"]))

    def _add(self, step: dict[str, Any]) -> dict[str, Any]:
        self.steps[:] = [*self.steps[1 - _MOST_STEPS :], step]
        return step


def _clipped(text: str) -> str:
    return storable(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…")
