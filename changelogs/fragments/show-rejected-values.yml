minor_changes:
  - The error for an invalid ``mode``, or for a value that is not among an option's choices, quotes the value if it is a
    word of up to 12 letters and dashes with no capital after the first. Any other value may be a secret, and is not shown.
  - The errors for an invalid ``suffix``, ``until`` or token lifetime quote the value.
