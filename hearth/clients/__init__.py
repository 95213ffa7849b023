"""Real OpenAI clients: what in their requests is someone speaking, and who that is."""
