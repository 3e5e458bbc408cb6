"""Fine-tuning a network in torch. Only `network` and `optimisation` import it, and nothing that serves a model does."""

import os

# torch's threads otherwise wait for one another by spinning, which on busy cores is many times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
