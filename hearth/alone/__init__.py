"""Time alone: sessions and living days, and the budgets that hold every autonomous run."""
