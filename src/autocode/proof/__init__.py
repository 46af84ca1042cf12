"""The judge: observations in, findings out. Nothing here runs a command, reads a file or looks at a clock."""
