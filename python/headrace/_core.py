"""Python takes this file only where the compiled module of the same name is missing."""

raise ImportError(
    "Headrace's compiled module is missing, or was built for another version of Python; "
    "in a checkout run `make build`, and elsewhere install Headrace again"
)
