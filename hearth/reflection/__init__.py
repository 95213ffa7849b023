"""Sleeptime, settling in and tidying: readers who work in worktrees of Memory, and the inbox that they fill."""
