"""What several families of rules share. It holds no rule, and imports no family."""
