"""What is on disk: settings, forms, history, archive and model versions. Loads no numpy."""
