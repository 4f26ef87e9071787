"""Opening data sets: how they are read, and the tab that shows them."""
