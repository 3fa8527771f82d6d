"""Each module measures one side of the program and prints its tables."""
