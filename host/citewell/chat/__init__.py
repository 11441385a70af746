"""A question's way from admission, through the model and its tools, to the event log and the history."""
