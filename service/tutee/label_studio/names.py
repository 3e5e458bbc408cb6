"""The names by which tutee knows its own things in Label Studio."""

TITLE = "tutee"
QUEUE = "tutee-queue"  # The version of the predictions in the queue; Label Studio serves these, lowest score first.
RESERVE = "tutee-reserve"  # The version of all of tutee's other predictions.
PROJECT_HEADER = "X-Tutee-Project"
