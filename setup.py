"""Names the packages, since pyproject.toml can find them or list them but not both. All else is declared there."""

from setuptools import find_namespace_packages, setup

code = find_namespace_packages(include=["gtheory", "gtheory.*"], exclude=["*.__pycache__"])
examples = [f"gtheory.{name}" for name in find_namespace_packages(include=["designs", "designs.*"])]

setup(packages=code + examples, package_dir={"gtheory.designs": "designs"})  # `gtheory examples` copies from there
