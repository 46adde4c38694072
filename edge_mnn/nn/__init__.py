"""The networks, their layers and their files."""
