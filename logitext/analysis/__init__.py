"""What can be learnt about a policy: from its logic, and from labelled rows."""
