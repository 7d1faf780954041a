"""nearwood against its peers: `python -m benchmarks [SUITE ...] [-k WORD]`."""
