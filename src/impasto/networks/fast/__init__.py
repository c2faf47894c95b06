"""The generator's fast forms. `impasto.networks.generator` is the reference for all of them."""
