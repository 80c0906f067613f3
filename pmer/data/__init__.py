"""What users bring: recordings, vectors and ratings, and the splits made of them."""
