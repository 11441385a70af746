"""REST, the settings RPC, the chat socket and the pages. Thin: the logic is in the folders below."""
