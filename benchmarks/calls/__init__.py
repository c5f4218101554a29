"""The parts of the call-graph benchmark: the projects, a reading of their source, scoring and recording."""
