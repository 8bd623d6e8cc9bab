"""What the features share: database helpers, the job queue, view and form helpers, and charts."""
