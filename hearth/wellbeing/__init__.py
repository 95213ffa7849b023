"""The Well-Being Center: what the Steward sees of each resident, and the larger changes to one."""
