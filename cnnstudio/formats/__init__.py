"""Networks and their maps as files."""
