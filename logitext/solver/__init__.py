"""The algorithms that join the logic to the models: classifying, checking and covering.

The paper's Figure 4a is `check.py`, and its Figure 4b is `nlsolver.py`.
"""
