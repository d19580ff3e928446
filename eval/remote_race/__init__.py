"""The parts of the `race` experiment that run in processes of their own."""
