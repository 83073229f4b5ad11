"""Descriptions of the processors: what each has, and how its instructions are encoded."""
