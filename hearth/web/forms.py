"""Forms that several pages send."""

from pydantic import BaseModel


class Edit(BaseModel):
    text: str
    version: str


class Naming(BaseModel):
    name: str


class Confirmation(BaseModel):
    confirm: str
