"""Stand-ins for `go test` and `cargo test`. They run on our own interpreter, with the standard library only."""
