"""`python -m nearwood`, for where the `nearwood` script is not on the path."""

from nearwood.cli.main import main

if __name__ == "__main__":
    main()
