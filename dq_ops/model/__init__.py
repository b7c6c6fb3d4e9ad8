"""What every layer shares: settings, reports and errors, and the reading of values, patterns and addresses."""
