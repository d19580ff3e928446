"""The paper's Figure 4: `check`, its candidates, NLSolver and the coverage criteria."""
