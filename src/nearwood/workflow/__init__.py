"""The whole job: from a file as people have it to a compared, saved model, and its answers."""
