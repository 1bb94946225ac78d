"""Why a model cannot be fitted."""
