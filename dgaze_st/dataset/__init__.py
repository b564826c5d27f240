"""From DGAZE, image tables and the synthetic cabin to a manifest with crops."""
