"""Starts Leasehold and its peers, runs the generator against each, and prints Markdown tables."""
