"""From a table and a model to draws: the plug-in estimate, the samplers, diagnostics."""
