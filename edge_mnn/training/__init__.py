"""Data sets, synthetic writing and paper, fitting, calibrating and evaluating."""
