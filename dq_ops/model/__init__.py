"""Plain data: settings, reports and errors."""
