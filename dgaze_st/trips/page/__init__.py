"""The labelling page: its server, what it remembers, and its pictures."""
