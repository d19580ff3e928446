"""From rows to verdicts: the planner, the tiers of judges, reasons and confidence."""
