"""One neutral document model, its renderers and the charts."""
