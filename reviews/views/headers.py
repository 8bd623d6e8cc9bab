"""The headers that the workbench's script sends."""

FRAGMENT_HEADER = "X-Workbench"  # the script asks for the rating panel alone, and swaps it in
OUTBOX_HEADER = "X-Outbox"  # saved on an earlier visit, so no rating panel is shown and no next item is wanted
