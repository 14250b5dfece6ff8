"""Run the command line as `python -m quadlearn`."""

from quadlearn.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
