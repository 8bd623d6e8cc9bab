"""The settings of ``evalhub.toml``."""
