"""Forms: their fields, files, class lists and rules. Loads no numpy."""
