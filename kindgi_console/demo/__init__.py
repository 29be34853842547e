"""Example agents for an outdoor-gear shop, and the runs that `kindgi dev --demo` starts with."""
