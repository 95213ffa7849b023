"""What a passport is made of. The published JSON Schema is generated from this."""

import hashlib
import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

FORMAT, VERSION = "hearth-passport", 1
FIELDS = ("intent", "context", "memory", "policy_reference", "mutation_descriptor", "lineage")

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", description="SHA-256")]
PublicKey = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", description="An Ed25519 public key")]
Signature = Annotated[str, Field(pattern=r"^[0-9a-f]{128}$")]
Kind = Literal["identity", "model", "summaries", "powers", "standing", "descriptor"]
Role = Literal["steward", "resident", "disk", "house"]
State = dict[str, str | bool | list[str] | None]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Intent(Part):
    subject: str = Field(min_length=1, description="The resident's id in their first house")
    statement: str


class Context(Part):
    keeper: PublicKey | None = Field(description="The house in which they now live")
    standing: Literal["living", "retired"]


class Outcome(Part):
    outcome: Literal["defaulted", "changed", "refused", "validated", "rejected"]
    about: str
    sha256: Hash | None = Field(description="Of the default, the entry or the passport that it is about")


class Trace(Part):
    trace: list[Outcome]
    holdings: dict[str, Hash] = Field(description="In a restore point, the hash of each of its parts")


class Policy(Part):
    id: str
    may_change: dict[Kind, list[Role]]
    may_admit: list[Role]
    may_act_while_retired: list[Role]


class Descriptor(Part):
    allowed: list[Kind]


class Entry(Part):
    previous: Hash = Field(description="Of the entry before it; for the first, of the intent")
    policy: Hash
    time: str = Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")
    arrival: str | None = Field(description="Where they came from, if this is their arrival in the signer's house")
    role: Role
    by: str
    changes: State = Field(description="The new value of whatever changed")
    signer: PublicKey
    signature: Signature = Field(description="Of the hash of the entry without its signature")

    @field_validator("time")
    @classmethod
    def _is_in_the_calendar(cls, time: str) -> str:
        if not 1970 <= datetime.fromisoformat(time).year < 9999:  # so that any time zone can show it
            raise ValueError("the year is out of range")
        return time


class Lineage(Part):
    entries: list[Entry]


class Seal(Part):
    fields: dict[str, Hash]
    signer: PublicKey
    signature: Signature = Field(description="Of the hash of the seal without its signature")


class Passport(Part):
    """A partial passport has at least two of the six fields."""

    format: Literal["hearth-passport"] = "hearth-passport"
    version: Literal[1] = 1
    intent: Intent | None = None
    context: Context | None = None
    memory: Trace | None = None
    policy_reference: Policy | None = None
    mutation_descriptor: Descriptor | None = None
    lineage: Lineage | None = None
    seal: Seal | None = None

    @property
    def present(self) -> list[str]:
        return [name for name in FIELDS if getattr(self, name)]

    @property
    def entries(self) -> list[Entry]:
        return self.lineage.entries if self.lineage else []

    @property
    def state(self) -> State:
        """Who they are, after every step."""
        return {name: value for entry in self.entries for name, value in entry.changes.items()}


def hash_of(value: BaseModel | dict[str, Any]) -> str:
    """Of JSON with sorted keys and no spaces, in ASCII."""
    plain = value.model_dump() if isinstance(value, BaseModel) else value
    return hashlib.sha256(json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Passport.model_json_schema()}
