"""From class moments to rules: priors, the PyMC model, the samplers, the plug-in estimate."""
