"""`python -m napari_transgunet` is the `transgunet` command."""

from napari_transgunet.cli.app import main

if __name__ == "__main__":
    main()
