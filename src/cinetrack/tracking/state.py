"""What travels with each point of a front, and what a step reports."""

# Rows of a front. A name that takes several rows is the first of them.
ESTIMATE = 0  # y, x of the point
PREDICTED = 2  # y, x of the dynamic prior's prediction, eq. 13
OBSERVED = 4  # y, x where the solver found it, before the Kalman update
MOTION = 6  # y, x of this step's flow: its first guess, and then the solver's
VELOCITY = 8  # y, x of the last flow that could be trusted
VARIANCE = 10  # of the Kalman filter, in px²; negative before a pass's first step
TRUST = 11  # 1 where the image looks as expected, falling to 0 where it does not
DISTRUSTED = 12  # for how many frames it has not
TUCK = 13  # how far the label reaches under a neighbour, so that no gap can open
# The rest is measured on the anchor.
ANCHOR_AREA = 14
FLOW_GAIN = 15  # the share by which the flow's contraction is raised
CONTRAST = 16  # inside minus outside
THRESHOLD = 17  # the grey level of the outline, above that outside it
REGION_SLOPE = 18  # the region force per grey level
REST_FORCE = 19  # the region force that the user's own outline feels
REST_BEND = 20  # and its own detail, which the length term spares
INSET = 21  # how far inside the flow is read
PROFILE = 22  # the grey levels expected across the outline, from inside to outside
PROFILE_SAMPLES = 7
ROWS = PROFILE + PROFILE_SAMPLES

# Columns of a step's report.
DEFORMATION = 0  # mean normal motion other than a shift, px
MISMATCH = 1  # mean of 1 - trust
SUPPORT = 2  # 1 where the object stands out as it did on the anchor, 0 where it is gone
AREA = 3
LENGTH = 4
DISPUTED = 5  # 1 - Dice of the outline found and the one carried, if the solver can tell
COLUMNS = 6
