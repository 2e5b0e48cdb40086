"""The adaptive fuzzy learning network of Lee, Chen and Tan, and the two baselines that they compare it with."""
