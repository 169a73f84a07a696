"""Builds what leaves the repository: the wheel, and the kit that tests a card."""
