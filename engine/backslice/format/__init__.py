"""What is stored: the layouts of a recording, reading and writing them, and their versions."""
