"""Replications, their estimates, and the searches and judgements made from them."""
