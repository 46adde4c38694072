"""What both the command and the page do."""
