"""Say what an edit does to a policy: to its clauses, its verdicts and real messages."""
