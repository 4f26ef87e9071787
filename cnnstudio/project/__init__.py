"""All that a user would be sorry to lose, and undo. The window and the commands share it."""
