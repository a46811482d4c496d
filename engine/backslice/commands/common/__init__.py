"""What several commands share: kinds of arguments, completion, and the files that they write."""
