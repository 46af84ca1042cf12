"""What is stored and shown: the sealed record, the verdict file, their formats, and the reports made from them."""
