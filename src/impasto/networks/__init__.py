"""The networks, as plain references and as fast forms."""
