"""python -m gtheory."""

from gtheory.cli.main import main

main(prog_name="gtheory")
