"""What is wrong with a run, as a question to ask: its failures, and the text that it printed."""
