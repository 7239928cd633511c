"""The eyes' ids and names. Left and right are always the subject's."""

RIGHT, LEFT = 0, 1
BOTH_EYES = 2  # in place of an eye's id
EYES = ("right", "left")
OUTWARDS = (1, -1)  # the sign of x in which each eye abducts
EYES_OR_BOTH = (*EYES, "both")
