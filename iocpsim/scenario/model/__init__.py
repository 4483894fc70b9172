"""A scenario as it is simulated: frozen, in plain numbers, and with no trace of its spelling."""
