"""`python -m radarjam_bench` is the `radarjam` command."""

from radarjam_bench.cli import main

if __name__ == "__main__":
    main()
