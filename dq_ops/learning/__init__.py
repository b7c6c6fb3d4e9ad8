"""All statistics: what a column holds, keys, dependencies, histograms, drift and forecasts. It knows no rule."""
