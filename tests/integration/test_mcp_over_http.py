"""The official MCP client against `kwb serve`."""
