"""A resident’s signed, self-checking identity and lineage. Nothing here needs a house."""
