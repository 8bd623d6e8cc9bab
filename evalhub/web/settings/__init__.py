"""The pages on which a lead edits what ``evalhub.toml`` holds, and an admin manages who gets in."""
