"""Tools from MCP servers. Each is off until the Steward switches it on for a resident."""
