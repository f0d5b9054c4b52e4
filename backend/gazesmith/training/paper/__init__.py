"""DiffEyeSyn as its paper describes it, at a size that needs a GPU. `enrich` does not use it."""
