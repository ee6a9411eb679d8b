"""The bootstrap: which units are drawn, how replicates are computed, and how they become bounds."""
