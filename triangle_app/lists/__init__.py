"""The pages of imported lists, and models scored against them."""
