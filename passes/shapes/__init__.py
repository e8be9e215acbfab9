"""Shape arithmetic, rebuilt from what inference knows, and the operators that it feeds."""
