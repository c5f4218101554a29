"""`python -m dirt_kernel` is the `dirt` command."""

from dirt_kernel.cli import main

if __name__ == "__main__":
    main()
