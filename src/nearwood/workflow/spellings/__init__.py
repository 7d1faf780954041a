"""The many ways in which people write the same number, date, word or gap.

Each function takes a whole column and gives a whole column, with null where it does not apply.
"""
