"""Chat logs become messages, which the dialects read as runs."""
