"""What a running call needs to know of the host's objects. None of it imports the compiler."""
