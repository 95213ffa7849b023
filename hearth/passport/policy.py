"""Which changes are allowed. The house asks before it makes one, and a verifier asks again of every step."""

from typing import Any, get_args

from hearth.passport.shape import Kind, Policy, Role, State

KINDS: tuple[Kind, ...] = get_args(Kind)
KIND_OF: dict[str, Kind] = {
    "name": "identity",
    "persona": "identity",
    "human": "identity",
    "model": "model",
    "summary_model": "summaries",
    "features": "powers",
    "tools": "powers",
    "retired": "standing",
    "locked": "descriptor",
}
LOCKS: dict[Kind, str] = {
    "identity": "Their name, and the persona and human blocks",
    "model": "The model that they think with",
    "powers": "Their tools and powers",
}
POLICY = Policy(
    id="hearth-policy/1",
    may_change={
        "identity": ["steward", "disk"],
        "model": ["steward", "disk"],
        "summaries": ["steward", "disk", "resident"],
        "powers": ["steward", "disk"],
        "standing": ["steward", "disk"],
        "descriptor": ["steward"],
    },
    may_admit=["steward", "house"],
    may_act_while_retired=["steward", "disk", "house"],
)


def governed(settings: dict[str, Any]) -> State:
    """Those of a resident's settings that a passport follows."""
    state = {
        name: settings[name] for name in ("name", "retired", "model", "summary_model", "features") if name in settings
    }
    switches = dict(settings.get("tools") or {})
    return state | {"tools": sorted(name if on else f"-{name}" for name, on in switches.items())}


def locked(state: State) -> list[str]:
    return found if isinstance(found := state.get("locked"), list) else []


def allowed_kinds(state: State) -> list[Kind]:
    return [kind for kind in KINDS if kind not in locked(state)]


def objection(policy: Policy, before: State, changes: State, role: Role, arriving: bool = False) -> str | None:
    if unknown := changes.keys() - KIND_OF.keys():
        return f"{min(unknown)!r} is not something that a passport governs"
    if arriving:
        return None if role in policy.may_admit else f"the policy does not let the {role} admit anyone"
    if before.get("retired") and role not in policy.may_act_while_retired:
        return f"the context is that they are retired, and then the {role} changes nothing"
    for kind in sorted({KIND_OF[name] for name in changes}):
        if kind not in allowed_kinds(before):
            return f"the mutation descriptor has their {kind} locked"
        if role not in policy.may_change.get(kind, []):
            return f"the policy does not let the {role} change their {kind}"
    return None
