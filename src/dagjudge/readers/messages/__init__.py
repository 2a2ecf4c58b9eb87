"""Reading the messages of any provider or framework as turns."""
