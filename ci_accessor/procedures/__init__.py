"""A statistic with a method: from a batch of groups to their finished bounds."""
