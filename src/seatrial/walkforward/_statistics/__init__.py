"""The tests and economic measures of the asset-pricing literature, on plain series and tables."""
