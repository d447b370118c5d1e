"""What people and programs touch: settings, pages, the REST API and the command line."""
