"""Checks on a finished take. They advise; they never reject or delete."""
