"""The tests run side by side on small matrices, where several BLAS threads only get in each other's way."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
