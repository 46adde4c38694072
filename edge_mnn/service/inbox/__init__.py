"""The inbox: notices files, waits until they are complete, has them read, and archives them exactly once."""
