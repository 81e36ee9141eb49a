"""Times, frequency, panels, returns and their guards."""
