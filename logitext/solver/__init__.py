"""The paper's Figure 4: `check`, the candidates that Z3 draws for it, and NLSolver."""
