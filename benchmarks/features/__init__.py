"""Every feature but the estimators' own methods, on tiny, usual and ten-times inputs."""
