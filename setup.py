"""Names the packages, since pyproject.toml can find them or list them but not both. All else is declared there."""

from setuptools import find_namespace_packages, setup

setup(
    packages=[*find_namespace_packages(include=["gtheory", "gtheory.*"], exclude=["*.__pycache__"]), "gtheory.designs"],
    package_dir={"gtheory.designs": "designs"},  # for `gtheory examples`
)
