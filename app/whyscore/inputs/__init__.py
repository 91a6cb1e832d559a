"""Reading users' files into items. An item is one compound with what was given about it.

`files` picks a reader for each file, which yields records: rows of named cells. `columns` says
which column is the formula, the explanation and so on, and `rows` makes each record an item.
`reading` runs these steps and puts the items in the temporary table of `staging`.
"""
