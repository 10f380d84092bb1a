"""One module per suite, each with a list CASES of harness.Case.

A suite imports third-party libraries only inside its functions, which run in processes of their own.
"""
