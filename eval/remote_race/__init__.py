"""The parts of `eval.remote_speed` that run in processes of their own."""
