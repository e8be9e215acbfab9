"""Moves Transposes through whole regions, by what each operator declares about its axes."""
