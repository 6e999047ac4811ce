"""Following ridges and ravines through a stack.

`filters` and `relaxation` hold the steps of the published method, and `following` their order and
what we added. docs/ridge-method.md lists the departures.
"""
