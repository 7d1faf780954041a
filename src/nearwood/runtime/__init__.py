"""What every model family runs on: the compiler, vectors, threads and random numbers."""
