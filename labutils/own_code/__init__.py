"""A reader's own C functions: compiling, calling and timing them."""
