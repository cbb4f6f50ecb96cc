"""The WOE scorecard."""
