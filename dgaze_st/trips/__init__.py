"""From a trip's videos to gaze, glances, a report and an overlay."""
