"""Arrays, random numbers, intervals, printing and progress: tools that know no model."""
