"""The camera. `supervisor` runs in the supervisor and loads no numpy; all the rest runs in the child that it starts."""
