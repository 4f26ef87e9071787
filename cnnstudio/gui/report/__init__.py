"""One self-contained HTML page about a project, to hand in."""
