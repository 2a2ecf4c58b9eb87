"""dagjudge inside other tools. Each module imports its tool itself, and none is a dependency."""
