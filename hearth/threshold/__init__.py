"""The Threshold: moving a companion in from an exported history."""
