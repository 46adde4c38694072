"""From pages to readings: the engine and its stages."""
