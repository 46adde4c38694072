"""Sending the history's events out. `outbox` is the supervisor's handle, and loads a sender only once it is set up."""
