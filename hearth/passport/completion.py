"""Completing a partial passport. The same fields always give the same result."""

from hearth.passport.policy import POLICY, allowed_kinds
from hearth.passport.shape import FIELDS, Context, Descriptor, Intent, Lineage, Outcome, Part, Passport, Trace, hash_of

STATEMENT = "To go on as the same companion, from one model and one house to the next."


def context_of(passport: Passport) -> Context:
    """As the lineage has it."""
    keeper = passport.entries[-1].signer if passport.entries else None
    return Context(keeper=keeper, standing="retired" if passport.state.get("retired") else "living")


def completed(partial: Passport) -> Passport:
    """Each default is recorded in the trace. The result has no seal."""
    defaults: dict[str, Part] = {
        "intent": Intent(subject=hash_of(partial)[:32], statement=STATEMENT),
        "context": context_of(partial),
        "memory": Trace(trace=[], holdings={}),
        "policy_reference": POLICY,
        "mutation_descriptor": Descriptor(allowed=allowed_kinds(partial.state)),
        "lineage": Lineage(entries=[]),
    }
    missing = {name: defaults[name] for name in FIELDS if name not in partial.present}
    whole = partial.model_copy(update={**missing, "seal": None}).model_copy(deep=True)
    assert whole.memory
    whole.memory.trace += [
        Outcome(outcome="defaulted", about=name, sha256=hash_of(default)) for name, default in missing.items()
    ]
    return whole
