"""The service. `supervisor` connects the components that run in its main process."""
