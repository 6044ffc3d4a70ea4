"""The parts of the claims benchmark. Each can run alone."""
