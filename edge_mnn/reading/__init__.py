"""Vision, a network and a field make a Reading."""
