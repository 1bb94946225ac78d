"""Why a projection, plan or diagnosis cannot be made."""
