"""The judge against what users would otherwise pick, on four streams of labelled messages."""
