"""What users ask for: settings, presets and grids, checked and made into a study."""
