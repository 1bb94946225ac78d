"""python -m gtheory."""

from gtheory.cli.main import start

start()
