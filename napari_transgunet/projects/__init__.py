"""Cases, masks and review state on disk. docs/projects.md describes the folder."""
