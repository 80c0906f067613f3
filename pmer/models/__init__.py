"""Arrays in, arrays out: nothing here touches a file."""
