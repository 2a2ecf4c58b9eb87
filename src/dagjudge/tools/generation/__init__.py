"""Has a judge write cases: scenarios that aim at rules, and questions about documents."""
