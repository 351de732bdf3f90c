"""Reading control from the files in which surveyors and other programs keep it."""
