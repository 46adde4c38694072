"""Sources of frames, and when a scene deserves a record. No processes."""
