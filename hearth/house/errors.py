"""Failures meant for people. Each message says what failed and what to do about it."""

import errno
import logging
import sqlite3
from typing import Self

log = logging.getLogger(__name__)


class HearthError(Exception):
    code = "failed"
    status = 500

    def adding(self, sentence: str) -> Self:
        return self.reworded(f"{self} {sentence}")

    def reworded(self, message: str) -> Self:
        error = type(self).__new__(type(self), message)  # not through __init__, where some kinds add words of their own
        vars(error).update(vars(self))
        return error


class Invalid(HearthError):
    code = "invalid"
    status = 400


class Damaged(Invalid):
    code = "damaged"


class NotSignedIn(HearthError):
    code = "not_signed_in"
    status = 401


class Refused(HearthError):
    code = "refused"
    status = 403


class NotFound(HearthError):
    code = "not_found"
    status = 404


class Conflict(HearthError):
    code = "conflict"
    status = 409


class TooLarge(HearthError):
    code = "too_large"
    status = 413


class TooOften(HearthError):
    code = "too_often"
    status = 429


class Unavailable(HearthError):
    code = "unavailable"
    status = 503


class DiskFull(HearthError):
    code = "disk_full"
    status = 507

    def __init__(self, detail: str = "The disk is full.") -> None:
        super().__init__(f"{detail} Free some space and try again; what was saved before is safe.")


def explain(error: BaseException) -> HearthError:
    """Word any exception for a person. Call this at the edge of a request or job."""
    if isinstance(error, HearthError):
        return error
    cause = error.__cause__ or error
    if isinstance(cause, sqlite3.Error) and getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return DiskFull()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFull()
    if isinstance(error, OSError) and error.filename:
        return HearthError(f"Could not use {error.filename}: {error.strerror}.")
    log.error("Unexpected failure", exc_info=error)
    return HearthError(f"Something unexpected went wrong ({type(error).__name__}). The details are in logs/house.log.")
