"""Recording how the main tree's HEAD and the trunk moved, and who moved them."""
