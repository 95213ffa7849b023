"""The house's settings and its secrets, each in a file of its own."""

from ipaddress import IPv4Address
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

import tzlocal
from pydantic import AfterValidator, Field

from hearth.house.paths import Home
from hearth.house.toml_file import Section, TomlFile
from hearth.house.validation import Count, Hour, Money

TELEGRAM_URL = "https://api.telegram.org"
SETTINGS_TEMPLATE = """\
# Settings for this home. Restart the house after changing them here.

[house]
# port = 8420

[mind]
# To use a Letta 0.16.8 that you run yourself. Its password goes in secrets.toml.
# url = "http://127.0.0.1:8283"

[steward]
"""

SECRETS_TEMPLATE = """\
# Keep this file to yourself.

[mind]
# password = "the password of the Letta named in hearth.toml"
"""


def known_zone(name: str) -> str:
    wanted = name.strip().replace(" ", "_").casefold()
    for zone in available_timezones():
        if zone.casefold() == wanted:
            return zone
    raise ValueError(f"{name!r} is not a time zone. Use a name such as Europe/Lisbon")


class HouseSettings(Section):
    port: int = Field(8420, ge=1, le=65535)
    hosts: tuple[str, ...] = ()
    halted: bool = False


class MindSettings(Section):
    url: str | None = Field(None, pattern=r"^(https?://|unix:/)")
    gateway_address: IPv4Address = IPv4Address("127.0.0.1")
    gateway_port: int = Field(0, ge=0, le=65535)
    gateway_url: str | None = Field(None, pattern=r"^https?://")


class StewardSettings(Section):
    name: str = Field("Steward", min_length=1, max_length=60)
    currency: str = Field("$", max_length=8)
    time_zone: Annotated[str, AfterValidator(known_zone)] | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone) if self.time_zone else tzlocal.get_localzone()


class EmbeddingSettings(Section):
    """With no servers, the built-in model is used."""

    model: str = ""
    servers: tuple[str, ...] = ()
    query_prefix: str | None = None
    document_prefix: str = ""
    allow_hosted: bool = False


class CapSettings(Section):
    daily_cost: Money = None
    monthly_cost: Money = None
    daily_tokens: Count = None
    monthly_tokens: Count = None


class HearingSettings(Section):
    model: str = "base"
    language: str = "en"


class SpeechServer(Section):
    kind: Literal["pocket", "chatterbox", "openai"]
    url: str
    model: str = ""


class PhoneSettings(Section):
    address: str | None = Field(None, pattern=r"^https://[\w.:\[\]-]+$")


class BackupSettings(Section):
    nightly: bool = True
    hour: int = Field(3, ge=0, le=23)
    place: str | None = Field(None, pattern=r"^/")
    off_site: str | None = None
    off_site_confirmed: bool = False


class LetterSettings(Section):
    quiet_from: Hour = 22
    quiet_until: Hour = 8


class PictureMaker(Section):
    kind: Literal["comfyui", "openai", "google", "mistral"]
    url: str
    model: str = ""
    daily_cap: int = Field(ge=0)
    patience: float = Field(600, gt=0)
    residents: tuple[str, ...] = ()
    """The ids of those who may use a hosted one."""


class HandsSettings(Section):
    seconds: int = Field(300, ge=1, le=3600)
    memory_mb: int = Field(1024, ge=384, le=2**16)
    processes: int = Field(128, ge=48, le=4096)
    workroom_mb: int = Field(1000, ge=1, le=10**6)
    output_mb: int = Field(8, ge=1, le=100)
    requests: int = Field(60, ge=1, le=1000)
    tokens: int = Field(1_000_000, ge=1000, le=10**8)


class TelegramSettings(Section):
    bot: str | None = None
    url: str = TELEGRAM_URL


class RobotSettings(Section):
    address: str | None = Field(None, pattern=r"^[\d.]+:\d+$")


class Settings(Section):
    telegram: TelegramSettings = TelegramSettings()
    robot: RobotSettings = RobotSettings()
    hands: HandsSettings = HandsSettings()
    letters: LetterSettings = LetterSettings()
    picture_makers: dict[str, PictureMaker] = Field(default_factory=dict)
    backups: BackupSettings = BackupSettings()
    hearing: HearingSettings = HearingSettings()
    speech_servers: dict[str, SpeechServer] = Field(default_factory=dict)
    phone: PhoneSettings = PhoneSettings()
    caps: CapSettings = CapSettings()
    embeddings: EmbeddingSettings = EmbeddingSettings()
    house: HouseSettings = HouseSettings()
    mind: MindSettings = MindSettings()
    steward: StewardSettings = StewardSettings()


class MindSecrets(Section):
    password: str | None = None


class StewardSecrets(Section):
    passphrase_hash: str | None = None


class PassportSecrets(Section):
    signing_key: str = Field("", pattern=r"^([0-9a-f]{64})?$")


class OffSiteSecrets(Section):
    passphrase: str = ""
    user: str = ""
    secret: str = ""


class PushSecrets(Section):
    key: str = ""


class TelegramSecrets(Section):
    token: str = ""


class RobotSecrets(Section):
    secret: str = ""


class Secrets(Section):
    telegram: TelegramSecrets = TelegramSecrets()
    robot: RobotSecrets = RobotSecrets()
    push: PushSecrets = PushSecrets()
    picture_keys: dict[str, str] = Field(default_factory=dict)
    passport: PassportSecrets = PassportSecrets()
    off_site: OffSiteSecrets = OffSiteSecrets()
    mind: MindSecrets = MindSecrets()
    steward: StewardSecrets = StewardSecrets()
    model_keys: dict[str, str] = Field(default_factory=dict)
    speech_keys: dict[str, str] = Field(default_factory=dict)
    tool_servers: dict[str, str] = Field(default_factory=dict)
    embedding_keys: dict[str, str] = Field(default_factory=dict)


SettingsFile = TomlFile[Settings]
SecretsFile = TomlFile[Secrets]


def open_settings(home: Home) -> SettingsFile:
    return TomlFile(home.settings, Settings, SETTINGS_TEMPLATE)


def steward_of(home: Home) -> StewardSettings:
    """For a command that needs no house, and must not make one."""
    return open_settings(home).current.steward if home.settings.exists() else StewardSettings()


def open_secrets(home: Home) -> SecretsFile:
    secrets = TomlFile(home.secrets, Secrets, SECRETS_TEMPLATE)
    home.secrets.chmod(0o600)
    return secrets
