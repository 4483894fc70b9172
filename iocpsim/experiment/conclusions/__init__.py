"""Deciding what results show. Each decision is returned as one of `findings`."""
