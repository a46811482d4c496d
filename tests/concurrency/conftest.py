from tests.cli.conftest import own_workspace  # noqa: F401
