"""What every layer needs: errors, strict settings, safe files, progress and the workspace."""
