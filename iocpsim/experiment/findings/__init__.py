"""What was found, as frozen data that JSON can hold. `present/words` has a template for each.

Values are in the units of summary.csv, and None stands for one that is not known.
"""
