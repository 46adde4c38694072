"""From a file to upright grey pages: formats, PDF and limits."""
