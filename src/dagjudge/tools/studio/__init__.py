"""A page on loopback for editing a rule file on its diagram, and seeing it at work on cases."""
