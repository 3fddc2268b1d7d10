"""From results to statistics, tables and figures."""
