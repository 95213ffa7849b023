"""Backups of the whole home, copies off the machine, restoring, and the drills that prove it all."""
