"""The learner that all seven baselines share."""
