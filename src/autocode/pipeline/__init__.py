"""The order of work and its deadlines. The rules and their wording are in proof/."""
