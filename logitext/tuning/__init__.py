"""Tune a policy: thresholds and corrections from labels, and a learnt judge from other messages.

`tuner` is the way in, and `trials` has the rows judged. `fitting` fits to labels, through the logic
of `margins`. `learning` makes heads: `distilling` fits them to the full judge, and `guarantee` says
how sure they must be.
"""
