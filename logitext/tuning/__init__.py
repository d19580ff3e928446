"""Tune a policy: thresholds from labels, and a learnt judge from the user's own messages.

`validation` is the way in. `sampling` picks the rows, and `trials` has them judged. `learning` then
fits: `thresholds` and `correcting` to the labels, through the logic of `margins`; `distilling` to
the full judge; and `levels` to the guarantee, whose arithmetic is in `bounds`.
"""
