"""Scripts for those who work on nextgram."""
