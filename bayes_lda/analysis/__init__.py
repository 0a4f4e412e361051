"""Questions asked of a fit: functions that return frozen, printable records."""
