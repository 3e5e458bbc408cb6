"""tutee's two interfaces: the command and HTTP."""
