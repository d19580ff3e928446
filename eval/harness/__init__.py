"""What the parts of the evaluation share: settings, the queue, prompts, statistics and plots."""
