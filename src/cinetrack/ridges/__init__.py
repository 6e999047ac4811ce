"""Following ridges and ravines through a stack.

`filters` and `relaxation` are the published method. `following` is what we added to it.
"""
