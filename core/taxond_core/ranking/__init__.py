"""From any model's margins to ranked nodes with probabilities that can be trusted."""
