"""Letta Code in a bubblewrap cage, working in a resident's workroom."""
