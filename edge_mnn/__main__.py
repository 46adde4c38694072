"""`python -m edge_mnn` is the command `edge-mnn`."""

from edge_mnn.cli import main

if __name__ == "__main__":
    main()
