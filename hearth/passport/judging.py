"""Judging a passport from the object alone."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from hearth.house.errors import Invalid
from hearth.house.validation import describe_problems
from hearth.passport.completion import context_of
from hearth.passport.policy import POLICY, allowed_kinds, objection
from hearth.passport.shape import FIELDS, FORMAT, VERSION, Passport, State, hash_of
from hearth.passport.signing import fingerprint, is_genuine

LARGEST = 32 * 2**20


@dataclass(frozen=True)
class Verdict:
    problems: list[str]
    missing: list[str]
    steps: int
    signers: list[str]
    """Fingerprints, from the first house to the last."""


def read_passport(content: bytes, name: str) -> Passport:
    if len(content) > LARGEST:
        raise Invalid(f"{name} is larger than {LARGEST // 2**20} MB, the most that a passport can be.")
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise Invalid(f"{name} is not a passport: it is not JSON.") from None
    if not isinstance(fields, dict) or fields.get("format", FORMAT) != FORMAT:
        raise Invalid(f"{name} is not a passport.")
    if isinstance(fields.get("version"), int) and fields["version"] > VERSION:
        raise Invalid(f"{name} was written by a newer Hearth. Upgrade this one.")
    try:
        return Passport.model_validate(fields)
    except ValidationError as error:
        raise Invalid(f"{name} does not have a passport’s shape: {describe_problems(error.errors()[:3])}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(fields := dict(pairs)) != len(pairs):
        raise Invalid("The passport gives one name twice in the same object, and only one of the two can be signed.")
    return fields


def judge(passport: Passport) -> Verdict:
    problems = [*_seal_problems(passport), *_lineage_problems(passport), *_incoherences(passport)]
    signers = [entry.signer for entry in passport.entries] + ([passport.seal.signer] if passport.seal else [])
    missing = [name for name in FIELDS if name not in passport.present]
    return Verdict(problems, missing, len(passport.entries), [fingerprint(each) for each in dict.fromkeys(signers)])


def _seal_problems(passport: Passport) -> Iterator[str]:
    if not (seal := passport.seal):
        if passport.entries:
            yield "It has a lineage but no seal, so later steps could have been cut off."
        return
    if not is_genuine(seal):
        yield "The seal’s signature is wrong."
    for name in passport.present:
        if seal.fields.get(name) != hash_of(getattr(passport, name)):
            yield f"The {name} field was changed after it was sealed."
    if passport.entries and seal.signer != passport.entries[-1].signer:
        yield "It was not sealed by the house that signed the last step."


def _lineage_problems(passport: Passport) -> Iterator[str]:
    previous, keeper = passport.intent and hash_of(passport.intent), None
    policy, state = passport.policy_reference or POLICY, State()
    policy_hash = hash_of(policy)
    for number, entry in enumerate(passport.entries, 1):
        if not is_genuine(entry):
            yield f"Step {number} of the lineage does not match its signature."
        if previous and entry.previous != previous:
            before = "the step before" if keeper else "the intent"
            yield f"The chain is broken: step {number} does not follow from {before}."
        if entry.policy != policy_hash:
            yield f"Step {number} was made under another policy."
        if entry.arrival is None and entry.signer != keeper:
            yield f"Step {number} was signed by a house at which they had not arrived."
        if reason := objection(policy, state, entry.changes, entry.role, entry.arrival is not None):
            yield f"Step {number} was not authorised: {reason}."
        previous, keeper = hash_of(entry), entry.signer
        state |= entry.changes


def _incoherences(passport: Passport) -> Iterator[str]:
    if len(passport.present) < 2:
        yield f"It has {len(passport.present)} of the six fields, and needs at least two."
    if passport.policy_reference not in (None, POLICY):
        yield f"Its policy is not {POLICY.id}, the only one that this version knows."
    if passport.entries and passport.context not in (None, context_of(passport)):
        yield "The context does not agree with the lineage."
    descriptor = passport.mutation_descriptor
    if passport.entries and descriptor and descriptor.allowed != allowed_kinds(passport.state):
        yield "The mutation descriptor does not agree with the lineage."
    if passport.lineage and passport.memory:
        traced = [each.sha256 for each in passport.memory.trace if each.outcome == "changed"]
        if traced != [hash_of(entry) for entry in passport.entries]:
            yield "The trace in memory does not agree with the lineage."
